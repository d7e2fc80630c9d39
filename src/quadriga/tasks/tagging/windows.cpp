#include "quadriga/tasks/tagging/windows.h"

#include <algorithm>

namespace quadriga::tagging {

Windows cut_windows(std::span<const int32_t> tokens, std::span<const int32_t> first_tokens,
                    const Windowing& windowing) {
  const auto& [frame, body, overlap] = windowing;
  const int64_t step = body - overlap;
  Windows windows;
  const auto append = [&](std::span<const int32_t> ids) { windows.ids.append_range(ids); };
  auto word = first_tokens.begin();
  for (int64_t start = 0; word != first_tokens.end(); start += step) {
    const int64_t end = std::min(start + body, std::ssize(tokens));
    const int64_t carried_end = end == std::ssize(tokens) ? end : start + step + overlap / 2;
    if (*word >= carried_end) continue;  // the middle of one very long word

    const int64_t first_row = std::ssize(windows.ids);
    append(frame.before);
    for (; word != first_tokens.end() && *word < carried_end; ++word) {
      windows.word_rows.push_back(static_cast<int32_t>(std::ssize(windows.ids) + *word - start));
    }
    append(tokens.subspan(start, end - start));
    append(frame.after);
    windows.starts.push_back(static_cast<int32_t>(start));
    windows.lengths.push_back(static_cast<int32_t>(std::ssize(windows.ids) - first_row));
  }
  return windows;
}

}  // namespace quadriga::tagging

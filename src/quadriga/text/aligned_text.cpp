#include "quadriga/text/aligned_text.h"

#include <algorithm>

namespace quadriga::tokenization {

void AlignedText::clear() {
  bytes.clear();
  origins.clear();
}

void AlignedText::assign(std::string_view input, ByteRange range) {
  bytes = slice(input, range);
  origins.resize(bytes.size());
  ByteRange character;
  for (uint32_t at = range.begin; at < range.end; ++at) {
    if (at >= character.end) character = {at, after(input, at)};
    origins[at - range.begin] = character;
  }
}

void AlignedText::append(const AlignedText& source, ByteRange range) {
  bytes += slice(source.bytes, range);
  origins.insert(origins.end(), source.origins.begin() + range.begin,
                 source.origins.begin() + range.end);
}

void apply_edits(const std::vector<Edit>& edits, AlignedText& text) {
  rewrite(text, [&](AlignedText& out) {
    uint32_t at = 0;
    for (const Edit& edit : edits) {
      const uint32_t source = edit.consumed > 0 || at == 0 ? at : at - 1;
      out.append(edit.code, text.origins[std::min(source, text.size() - 1)]);
      for (int32_t i = 0; i < edit.consumed && at < text.size(); ++i) at = after(text.bytes, at);
    }
  });
}

}  // namespace quadriga::tokenization

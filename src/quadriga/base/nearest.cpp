#include "quadriga/base/nearest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace quadriga {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

}  // namespace

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = diagonal + (same_letter(letter, to[i]) ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

std::optional<std::string> nearest(std::string_view text,
                                   const std::vector<std::string>& candidates) {
  // A slip of the fingers ranks first, then a part of a name: "epochs" for "num_train_epochs".
  enum Likeness : char { kSlip, kPart, kLoose, kNone };
  std::pair<Likeness, size_t> best{kNone, 0};
  std::optional<std::string> found;
  for (const std::string& candidate : candidates) {
    const size_t edits = edit_distance(text, candidate);
    Likeness likeness = kNone;
    if (edits * 2 <= text.size()) likeness = kLoose;
    if (text.size() >= 3 && candidate.contains(text)) likeness = kPart;
    if (edits <= 2 && edits * 3 <= text.size()) likeness = kSlip;
    if (std::pair(likeness, edits) < best) {
      best = {likeness, edits};
      found = candidate;
    }
  }
  return found;
}

}  // namespace quadriga

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga {

// How tags mark spans. `plain` tags mark none; `bioes` covers BILOU and BMES.
enum class TagScheme : uint8_t { kPlain, kIo, kIob1, kIob2, kBioes };

std::string name_of(TagScheme scheme);
// An unknown name is a UserError.
TagScheme scheme_named(std::string_view name);
const std::vector<std::string>& scheme_names();

// Finds the scheme of a data set by majority, so that a few stray tags do not change it.
class SchemeDetector {
 public:
  // One sentence.
  void add(const std::vector<std::string>& tags);
  TagScheme scheme() const;

 private:
  int64_t prefixed_tags_ = 0;
  int64_t unprefixed_tags_ = 0;  // O is neither
  int64_t spans_ = 0;
  int64_t marked_ends_ = 0;      // spans that close with E or S
  int64_t marked_starts_ = 0;    // spans that open with B or S, though I would do
  int64_t unmarked_starts_ = 0;  // spans that open with I or E
  int64_t needed_starts_ = 0;    // spans that open with B or S, straight after one of their type
};

// Whether `next` may come straight after `previous`. An empty view is the sentence's start or end.
// A tag that the scheme lacks is legal wherever O is.
bool may_follow(TagScheme scheme, std::string_view previous, std::string_view next);

}  // namespace quadriga

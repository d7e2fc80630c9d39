#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga {

// A tag such as B-PER, taken apart.
struct SpanTag {
  enum class Role : uint8_t { kOutside, kBegin, kInside, kEnd, kSingle, kUnprefixed };

  // Prefixes are B, I or M, E or L, and S or U, in either case, before `-` or `_`. The capitals B,
  // I, M, E and S also stand alone, for the type "_". An empty tag is O. `type` points into `tag`.
  explicit SpanTag(std::string_view tag);

  bool opens() const { return role == Role::kBegin || role == Role::kSingle; }
  bool closes() const { return role == Role::kEnd || role == Role::kSingle; }
  // Whether this tag extends the span that `previous` is in.
  bool continues(const SpanTag& previous) const;

  Role role = Role::kOutside;
  std::string_view type;
};

// Words [begin, end).
struct Span {
  size_t begin = 0;
  size_t end = 0;
  std::string_view type;

  bool operator==(const Span&) const = default;
};

// The spans in order, as conlleval finds them: a tag that cannot continue a span starts one, so any
// sequence has a reading. A tag with no prefix reads as I of that type. Types point into `tags`.
std::vector<Span> find_spans(const std::vector<std::string>& tags);

}  // namespace quadriga

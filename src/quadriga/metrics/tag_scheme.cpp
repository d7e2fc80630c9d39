#include "quadriga/metrics/tag_scheme.h"

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/metrics/spans.h"

namespace quadriga {
namespace {

using Role = SpanTag::Role;

// The tag, or O if the scheme has no such tag.
SpanTag within(TagScheme scheme, std::string_view text) {
  const SpanTag tag(text);
  const bool foreign =
      tag.role == Role::kUnprefixed || (tag.closes() && scheme != TagScheme::kBioes);
  return foreign ? SpanTag("O") : tag;
}

}  // namespace

const std::vector<std::string>& scheme_names() {
  static const std::vector<std::string> names = {"plain", "io", "iob1", "iob2", "bioes"};
  return names;
}

std::string name_of(TagScheme scheme) { return scheme_names().at(static_cast<size_t>(scheme)); }

TagScheme scheme_named(std::string_view name) {
  const auto& names = scheme_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UserError(cat("unknown tag scheme ", quote(name)), cat("Use one of ", join(names), "."));
  }
  return static_cast<TagScheme>(found - names.begin());
}

void SchemeDetector::add(const std::vector<std::string>& tags) {
  for (const std::string& tag : tags) {
    const Role role = SpanTag(tag).role;
    if (role != Role::kOutside) ++(role == Role::kUnprefixed ? unprefixed_tags_ : prefixed_tags_);
  }
  Span previous;
  for (const Span& span : find_spans(tags)) {
    const bool touches = previous.end == span.begin && previous.type == span.type;
    ++spans_;
    if (SpanTag(tags[span.end - 1]).closes()) ++marked_ends_;
    if (SpanTag(tags[span.begin]).opens()) {
      ++(touches ? needed_starts_ : marked_starts_);
    } else {
      ++unmarked_starts_;
    }
    previous = span;
  }
}

TagScheme SchemeDetector::scheme() const {
  if (prefixed_tags_ <= unprefixed_tags_) return TagScheme::kPlain;
  if (marked_starts_ > unmarked_starts_) {
    return 2 * marked_ends_ > spans_ ? TagScheme::kBioes : TagScheme::kIob2;
  }
  // IOE lands on io, which forbids nothing and finds the same spans.
  return needed_starts_ > marked_starts_ ? TagScheme::kIob1 : TagScheme::kIo;
}

bool may_follow(TagScheme scheme, std::string_view previous, std::string_view next) {
  const SpanTag from = within(scheme, previous);
  const SpanTag to = within(scheme, next);
  switch (scheme) {
    case TagScheme::kIob1:
      return to.role != Role::kBegin || to.type == from.type;
    case TagScheme::kIob2:
      return to.role != Role::kInside || to.continues(from);
    case TagScheme::kBioes: {
      const bool unfinished = from.role == Role::kBegin || from.role == Role::kInside;
      return unfinished ? to.continues(from) : to.role == Role::kOutside || to.opens();
    }
    case TagScheme::kPlain:
    case TagScheme::kIo:
      break;
  }
  return true;
}

}  // namespace quadriga

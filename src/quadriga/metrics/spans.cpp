#include "quadriga/metrics/spans.h"

#include <cctype>

namespace quadriga {
namespace {

using Role = SpanTag::Role;

Role role_of(char prefix) {
  switch (std::toupper(static_cast<unsigned char>(prefix))) {
    case 'B':
      return Role::begin;
    case 'I':
    case 'M':
      return Role::inside;
    case 'E':
    case 'L':
      return Role::end;
    case 'S':
    case 'U':
      return Role::single;
    default:
      return Role::unprefixed;
  }
}

}  // namespace

SpanTag::SpanTag(std::string_view tag) {
  if (tag.empty() || tag == "O" || tag == "o") return;
  const bool alone = tag.size() == 1 && tag.find_first_of("BIMES") == 0;
  const bool joined = tag.size() > 2 && (tag[1] == '-' || tag[1] == '_');
  role = alone || joined ? role_of(tag[0]) : Role::unprefixed;
  if (role == Role::unprefixed) {
    type = tag;
  } else {
    type = alone ? "_" : tag.substr(2);
  }
}

bool SpanTag::continues(const SpanTag& previous) const {
  return role != Role::outside && type == previous.type && !opens() && !previous.closes();
}

std::vector<Span> find_spans(const std::vector<std::string>& tags) {
  std::vector<Span> spans;
  SpanTag previous("O");
  for (size_t i = 0; i < tags.size(); ++i) {
    const SpanTag tag(tags[i]);
    if (tag.continues(previous)) {
      spans.back().end = i + 1;
    } else if (tag.role != Role::outside) {
      spans.push_back({i, i + 1, tag.type});
    }
    previous = tag;
  }
  return spans;
}

}  // namespace quadriga

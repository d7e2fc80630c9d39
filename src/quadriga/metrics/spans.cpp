#include "quadriga/metrics/spans.h"

#include <cctype>

namespace quadriga {
namespace {

using Role = SpanTag::Role;

Role role_of(char prefix) {
  switch (std::toupper(static_cast<unsigned char>(prefix))) {
    case 'B':
      return Role::kBegin;
    case 'I':
    case 'M':
      return Role::kInside;
    case 'E':
    case 'L':
      return Role::kEnd;
    case 'S':
    case 'U':
      return Role::kSingle;
    default:
      return Role::kUnprefixed;
  }
}

}  // namespace

SpanTag::SpanTag(std::string_view tag) {
  if (tag.empty() || tag == "O" || tag == "o") return;
  const bool alone = tag.size() == 1 && tag.find_first_of("BIMES") == 0;
  const bool joined = tag.size() > 2 && (tag[1] == '-' || tag[1] == '_');
  role = alone || joined ? role_of(tag[0]) : Role::kUnprefixed;
  if (role == Role::kUnprefixed) {
    type = tag;
  } else {
    type = alone ? "_" : tag.substr(2);
  }
}

bool SpanTag::continues(const SpanTag& previous) const {
  return role != Role::kOutside && type == previous.type && !opens() && !previous.closes();
}

std::vector<Span> find_spans(const std::vector<std::string>& tags) {
  std::vector<Span> spans;
  SpanTag previous("O");
  for (size_t i = 0; i < tags.size(); ++i) {
    const SpanTag tag(tags[i]);
    if (tag.continues(previous)) {
      spans.back().end = i + 1;
    } else if (tag.role != Role::kOutside) {
      spans.push_back({i, i + 1, tag.type});
    }
    previous = tag;
  }
  return spans;
}

}  // namespace quadriga

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "quadriga/text/spec.h"
#include "quadriga/text/tokenizer.h"

namespace quadriga::tokenization {

// A literal or a regular expression.
class Pattern {
 public:
  // {"String": ...} or {"Regex": ...}
  explicit Pattern(const Spec& spec);
  explicit Pattern(std::string literal) : literal_(std::move(literal)) {}

  // Calls visit(range, is_match) for the matches and the stretches between them, in order. Only a
  // match can be empty.
  void partition(std::string_view text, const std::function<void(ByteRange, bool)>& visit) const;

  std::string replace(std::string_view text, std::string_view replacement) const;

 private:
  class Regex;

  std::optional<ByteRange> find(std::string_view text, uint32_t from) const;

  std::string literal_;
  std::shared_ptr<const Regex> regex_;
};

}  // namespace quadriga::tokenization

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/text/added_tokens.h"
#include "quadriga/text/post_processor.h"

namespace quadriga::tokenization {

// The languages that a class frames texts with. All is empty for most classes.
struct LanguageSettings {
  std::vector<std::string> codes;
  // What a code looks like, with "a" for a small letter and "A" for a capital.
  std::string shape;
  std::string affix;  // on both sides of a code, in its token
  // The defaults, and the file that may have named them. The templates hold the source's token.
  std::string source;
  std::string target;
  std::string place;

  std::string token(const std::string& code) const { return affix + code + affix; }
  // Takes the tokens that have the shape of a code for further languages.
  void adopt(const std::vector<AddedToken>& tokens);
};

// Those of them that have a token. Tokenizer states the contracts.
class Languages {
 public:
  Languages(const LanguageSettings& settings, const FindToken& find);

  const std::vector<std::string>& codes() const { return codes_; }
  const std::string& default_code(Side side) const {
    return side == Side::kSource ? source_ : target_;
  }
  int32_t id(const std::string& code) const;
  std::string resolve(std::string_view given) const;
  // A template for `code`, or if that is empty for the side's default.
  std::vector<Slot> translate(std::vector<Slot> slots, Side side, const std::string& code) const;

 private:
  [[noreturn]] void refuse(std::string_view given, const std::vector<std::string>& near) const;

  std::vector<std::string> codes_;
  std::map<std::string, int32_t, std::less<>> ids_;
  std::string source_;
  std::string target_;
};

}  // namespace quadriga::tokenization

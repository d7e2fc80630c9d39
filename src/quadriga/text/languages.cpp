#include "quadriga/text/languages.h"

#include <unicode/locid.h>

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga::tokenization {
namespace {

char shape_of(char byte) {
  if (byte >= 'a' && byte <= 'z') return 'a';
  return byte >= 'A' && byte <= 'Z' ? 'A' : byte;
}

// A code such as "en", "en_XX", "zh-Hant" or "arb_Arab", in parts.
struct Tag {
  explicit Tag(std::string_view code) {
    const size_t cut = std::min(code.find_first_of("_-"), code.size());
    variety = lower_case(code.substr(std::min(cut + 1, code.size())));
    language = icu::Locale::createCanonical(lower_case(code.substr(0, cut)).c_str()).getLanguage();
  }

  // mBART's "XX" stands for any region.
  bool is_general() const { return variety.empty() || variety == "xx"; }

  // In CLDR's canonical form, in which "eng" is "en", and "arb", Standard Arabic, is "ar".
  std::string language;
  std::string variety;  // a script or a region
};

}  // namespace

void LanguageSettings::adopt(const std::vector<AddedToken>& tokens) {
  if (shape.empty()) return;
  for (const AddedToken& token : tokens) {
    if (std::ranges::equal(token.content, shape, {}, shape_of)) codes.push_back(token.content);
  }
}

Languages::Languages(const LanguageSettings& settings, const FindToken& find)
    : source_(settings.source), target_(settings.target) {
  std::vector<std::string> candidates = settings.codes;
  // AutoTokenizer takes any token as a default.
  candidates.insert(candidates.end(), {source_, target_});
  for (const std::string& code : candidates) {
    const bool possible = !settings.shape.empty() || std::ranges::contains(settings.codes, code);
    const std::optional<int32_t> id = possible ? find(settings.token(code)) : std::nullopt;
    if (id && ids_.emplace(code, *id).second) codes_.push_back(code);
  }
  for (const auto& [key, code] : {std::pair("src_lang", source_), std::pair("tgt_lang", target_)}) {
    if (code.empty() || ids_.contains(code)) continue;
    throw UserError(cat(settings.place, ": ", key, " is ", quote(code), ", which has no token"),
                    codes_.empty()
                        ? "List the languages' tokens under \"extra_special_tokens\" there."
                        : cat("Set it to one of ", join(codes_), "."));
  }
}

void Languages::refuse(std::string_view given, const std::vector<std::string>& near) const {
  throw UserError(cat("the tokenizer has no language ", quote(given)),
                  codes_.empty() ? "It marks no languages: name none."
                                 : cat("Name one of ", join(near.empty() ? codes_ : near), "."));
}

int32_t Languages::id(const std::string& code) const {
  const auto found = ids_.find(code);
  if (found == ids_.end()) refuse(code, {});
  return found->second;
}

std::string Languages::resolve(std::string_view given) const {
  if (ids_.contains(given)) return std::string(given);
  const Tag wanted(given);
  std::vector<std::string> near;
  std::vector<std::string> matches;
  for (const std::string& code : codes_) {
    const Tag tag(code);
    if (tag.language != wanted.language) continue;
    near.push_back(code);
    if (wanted.is_general() || tag.is_general() || tag.variety == wanted.variety)
      matches.push_back(code);
  }
  if (matches.empty()) refuse(given, near);
  if (matches.size() > 1) {
    throw UserError(cat("the language ", quote(given), " is ambiguous"),
                    cat("Name one of ", join(matches), "."));
  }
  return matches.front();
}

std::vector<Slot> Languages::translate(std::vector<Slot> slots, Side side,
                                       const std::string& code) const {
  if (codes_.empty() && code.empty()) return slots;
  const std::string& wanted = code.empty() ? default_code(side) : code;
  if (wanted.empty()) {
    throw UserError(
        "the tokenizer marks each text with its language, and has no default for a target",
        cat("Set tgt_lang to one of ", join(codes_), "."));
  }
  const int32_t replacement = id(wanted);
  for (Slot& slot : slots) std::ranges::replace(slot.ids, id(source_), replacement);
  return slots;
}

}  // namespace quadriga::tokenization

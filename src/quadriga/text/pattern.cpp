#include "quadriga/text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/aligned_text.h"

namespace quadriga::tokenization {
namespace {

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

// Oniguruma's \s and \w, or their complements, spelt out. Any other item stands as it is.
std::string spell_out(std::string_view item, bool in_class) {
  std::string members;
  if (item == R"(\s)" || item == R"(\S)") {
    members = R"(\t-\r\x{85}\p{Z})";
  } else if (item == R"(\w)" || item == R"(\W)") {
    members = R"(Ⓐ-ⓩ🄰-🅉🅐-🅩🅰-🆉\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc})";
    if (!in_class) members += "¹²³¼½¾";
  } else {
    return std::string(item);
  }
  return in_class ? members : cat(item[1] < 'a' ? "[^" : "[", members, "]");
}

// The syntax at the start of `rest`, if the two engines read it differently.
std::string_view foreign_syntax(std::string_view rest, bool in_class) {
  using List = std::initializer_list<std::string_view>;
  const List inside = {R"(\h)", R"(\H)", R"(\S)", R"(\W)", "[", "&&"};
  const List outside = {R"(\h)", R"(\H)", R"(\b)", R"(\B)", "(?m", "{,"};
  for (const std::string_view syntax : in_class ? inside : outside) {
    if (rest.starts_with(syntax)) return syntax;
  }
  // Possessive in PCRE2, but a repeat of a repeat in Oniguruma.
  const size_t close = std::min(rest.find_first_not_of("0123456789,", 1), rest.size());
  const bool repeated = !in_class && rest.starts_with('{') && rest.substr(close).starts_with("}+");
  return repeated ? rest.substr(0, close + 2) : "";
}

// Patterns are written for Oniguruma.
std::string translate(const Spec& spec) {
  std::string out;
  bool in_class = false;
  for (std::string_view rest = spec.text(); !rest.empty();) {
    if (const std::string_view syntax = foreign_syntax(rest, in_class); !syntax.empty()) {
      spec.refuse(cat(syntax, in_class ? " in a character class" : " in a pattern"));
    }
    // A character, or an escape with the brace that opens its argument.
    const bool has_argument = rest.starts_with(R"(\x{)");
    const std::string_view item = rest.substr(0, has_argument ? 3 : rest.front() == '\\' ? 2 : 1);
    out += spell_out(item, in_class);
    if (item == "[" || item == "]") in_class = item == "[";
    rest.remove_prefix(item.size());
  }
  return out;
}

}  // namespace

class Pattern::Regex {
 public:
  explicit Regex(const Spec& spec) : place_(spec.place()) {
    const std::string source = translate(spec);
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                              PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                              &error, &offset, nullptr));
    if (!code_) spec.fail(cat("not a valid pattern: ", describe(error)));
    // Where there is no JIT compiler, matching interprets the pattern.
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
  }

  std::optional<ByteRange> find(std::string_view text, uint32_t from) const {
    thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const auto run = [&](uint32_t options) {
      return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                         PCRE2_NO_UTF_CHECK | options, match.get(), nullptr);
    };
    int result = run(0);
    // A long run of a repeated group outgrows the JIT's stack; the interpreter uses the heap.
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = run(PCRE2_NO_JIT);
    if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (result < 0) {
      throw UserError(
          cat(place_, ": gave up on ", quote(text.substr(from)), ": ", describe(result)),
          "Shorten that text, or simplify the pattern.");
    }
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    return ByteRange{static_cast<uint32_t>(bounds[0]), static_cast<uint32_t>(bounds[1])};
  }

 private:
  std::string place_;
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_{nullptr, pcre2_code_free};
};

Pattern::Pattern(const Spec& spec) {
  if (const auto regex = spec.find("Regex")) {
    regex_ = std::make_shared<Regex>(*regex);
  } else {
    literal_ = spec.at("String").text();
  }
  spec.finish();
}

std::optional<ByteRange> Pattern::find(std::string_view text, uint32_t from) const {
  if (regex_) return regex_->find(text, from);
  const size_t at = text.find(literal_, from);
  if (at == std::string_view::npos) return std::nullopt;
  return ByteRange{static_cast<uint32_t>(at), static_cast<uint32_t>(at + literal_.size())};
}

void Pattern::partition(std::string_view text,
                        const std::function<void(ByteRange, bool)>& visit) const {
  if (text.empty()) return;
  const auto size = static_cast<uint32_t>(text.size());
  std::optional<uint32_t> last_end;
  for (uint32_t from = 0; const std::optional<ByteRange> match = find(text, from);) {
    from = match->end;
    // An empty match does not count where the last one ended.
    if (match->end == last_end) {
      if (from == size) break;
      from = after(text, from);
      continue;
    }
    if (last_end.value_or(0) < match->begin) visit({last_end.value_or(0), match->begin}, false);
    visit(*match, true);
    last_end = match->end;
  }
  if (last_end.value_or(0) < size) visit({last_end.value_or(0), size}, false);
}

std::string Pattern::replace(std::string_view text, std::string_view replacement) const {
  std::string out;
  partition(text, [&](ByteRange range, bool is_match) {
    out += is_match ? replacement : slice(text, range);
  });
  return out;
}

}  // namespace quadriga::tokenization

#include "quadriga/tasks/language/languages.h"

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga::language {
namespace {

// "en" for "en_XX" and "en-GB".
std::string without_region(const std::string& code) {
  return lower_case(code.substr(0, code.find_first_of("_-")));
}

// Whether a file's code names a language of the run.
bool means(const std::string& code, const std::string& language, const Tokenizer& tokenizer) {
  if (language.empty()) return false;
  if (without_region(code) == without_region(language)) return true;
  try {
    return !tokenizer.languages().empty() && tokenizer.resolve_language(code) == language;
  } catch (const UserError&) {
    return false;  // a language that the model lacks
  }
}

}  // namespace

Languages Languages::choose(const Tokenizer& tokenizer, const Languages& given,
                            const Languages& trained, bool translates) {
  Languages chosen = given;
  if (translates || (given.source.empty() && given.target.empty())) {
    if (given.source.empty()) chosen.source = trained.source;
    if (given.target.empty()) chosen.target = trained.target;
  }
  if (translates && given.source.empty() != given.target.empty() &&
      (given.source.empty() ? means(given.target, chosen.source, tokenizer)
                            : means(given.source, chosen.target, tokenizer))) {
    throw UserError(cat("this model was trained from ", trained.source, " to ", trained.target),
                    "To go another way, give both --source_lang and --target_lang.");
  }
  if (tokenizer.languages().empty()) return chosen;
  const std::string remedy = cat("Give one of: ", join_some(tokenizer.languages(), 30), ".");

  if (chosen.target.empty() && translates) {
    chosen.target = tokenizer.default_language(Side::kTarget);
    if (chosen.target.empty() || chosen.target == tokenizer.default_language(Side::kSource)) {
      throw UserError("--target_lang is missing, and this model writes in many languages", remedy);
    }
    chosen.assumed.emplace_back("target_lang");
  }
  if (chosen.source.empty() && !translates) chosen.source = chosen.target;
  if (chosen.source.empty()) {
    chosen.source = tokenizer.default_language(Side::kSource);
    if (chosen.source.empty()) throw UserError("--source_lang is missing", remedy);
    chosen.assumed.emplace_back("source_lang");
  }
  chosen.source = tokenizer.resolve_language(chosen.source);
  chosen.target = chosen.target.empty() ? chosen.source : tokenizer.resolve_language(chosen.target);
  log::info(cat("From ", chosen.source, " to ", chosen.target));
  for (const std::string& option : chosen.assumed) {
    log::warning(cat("--", option, " is not given: assuming the tokenizer's, ",
                     option == "source_lang" ? chosen.source : chosen.target));
  }
  return chosen;
}

bool Languages::depart_from(const Languages& trained) const {
  const auto differ = [](const std::string& now, const std::string& then) {
    return !then.empty() && without_region(now) != without_region(then);
  };
  return differ(source, trained.source) || differ(target, trained.target);
}

Frames Frames::of(const Pretrained& model, const Languages& languages, int32_t end_token,
                  std::optional<int32_t> start_token) {
  const Tokenizer& tokenizer = model.tokenizer();
  const bool has_codes = !tokenizer.languages().empty();
  const bool starts_with_last = model.architecture().starts_with_last;
  Frames frames{tokenizer.frame(Side::kSource, has_codes ? languages.source : ""),
                tokenizer.frame(Side::kTarget, has_codes ? languages.target : "")};
  for (Tokenizer::Frame* frame : {&frames.source, &frames.target}) {
    if (frame->after.empty()) frame->after = {end_token};
  }
  // Only mBART can move a code from a target's end to its start.
  if (has_codes && (!starts_with_last || !frames.target.before.empty())) {
    frames.forced_first = tokenizer.language_id(languages.target);
    frames.target = {{*frames.forced_first}, {end_token}};
  }
  if (starts_with_last) start_token = frames.target.after.back();
  if (!start_token) {
    throw UserError(cat(model.config().path().string(), ": there is no decoder_start_token_id"),
                    "Set it to the token that the model's outputs start from.");
  }
  frames.start = *start_token;
  return frames;
}

std::pair<std::string, std::string> translation_columns(const std::vector<std::string>& columns,
                                                        const Languages& languages,
                                                        const Tokenizer& tokenizer,
                                                        const std::string& file) {
  std::string prefix = "translation.";
  std::vector<std::string> left;
  std::ranges::copy_if(columns, std::back_inserter(left),
                       [&](const std::string& column) { return column.starts_with(prefix); });
  if (left.empty()) {
    prefix.clear();
    left = columns;
  }
  const std::string all = join_some(left);
  const auto take = [&](const std::string& language) {
    auto found = std::ranges::find(left, prefix + language);
    if (found == left.end()) {
      found = std::ranges::find_if(left, [&](const std::string& column) {
        return means(column.substr(prefix.size()), language, tokenizer);
      });
    }
    if (found == left.end()) return std::string();
    std::string column = *found;
    left.erase(found);
    return column;
  };
  std::string source = take(languages.source);
  std::string target = take(languages.target);
  if (prefix.empty()) return {source, target};
  if (left.size() == 1 && source.empty() != target.empty()) {
    if (source.empty() && languages.source.empty()) source = left.front();
    if (target.empty() && languages.target.empty()) target = left.front();
  }
  if (!source.empty() && (!target.empty() || left.empty())) return {source, target};
  throw UserError(cat(file, " holds ", all, ", and it is not known which is translated to which"),
                  "Give --source_lang and --target_lang.");
}

}  // namespace quadriga::language

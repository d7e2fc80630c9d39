#include "quadriga/text/tokenizer_config.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga::tokenization {
namespace {

constexpr std::array kRoles = {"bos_token", "eos_token", "unk_token", "sep_token",
                               "pad_token", "cls_token", "mask_token"};

Spec read_optional(const std::filesystem::path& path) {
  return {path.string(), std::filesystem::exists(path) ? read_json_object(path) : Json::object()};
}

// A bare string, or an object with the content and its flags.
AddedToken read_token(const Spec& spec, bool special) {
  if (spec.is_text()) return {.content = std::string(spec.text()), .special = special};
  special |= spec.flag("special", false);
  const std::optional<Spec> id = spec.find("id");
  AddedToken token{.content = std::string(spec.at("content").text()),
                   .stated_id = id ? std::optional(id->id()) : std::nullopt,
                   .special = special,
                   .normalized = spec.flag("normalized", !special),
                   .single_word = spec.flag("single_word", false),
                   .lstrip = spec.flag("lstrip", false),
                   .rstrip = spec.flag("rstrip", false)};
  spec.skip({"__type"});
  spec.finish();
  return token;
}

int32_t read_id(std::string_view key, const Spec& entry) {
  int32_t id = -1;
  const auto result = std::from_chars(key.data(), key.data() + key.size(), id);
  if (result.ptr != key.data() + key.size() || id < 0) {
    entry.fail(cat("expected an id as the key, found ", quote(key)));
  }
  return id;
}

}  // namespace

TokenizerConfig::TokenizerConfig(const std::filesystem::path& folder)
    : settings_(read_optional(folder / "tokenizer_config.json")),
      model_(read_optional(folder / "config.json")),
      special_map_(read_optional(folder / "special_tokens_map.json")),
      added_(read_optional(folder / "added_tokens.json")) {
  if (settings_.flag("split_special_tokens", false)) settings_.refuse("split_special_tokens");
}

std::string TokenizerConfig::class_name() const {
  static const std::map<std::string, std::string> by_model_type = {
      {"bert", "BertTokenizer"},
      {"distilbert", "BertTokenizer"},
      {"roberta", "RobertaTokenizer"},
      {"xlm-roberta", "XLMRobertaTokenizer"}};
  const auto implied = by_model_type.find(model_.text("model_type", ""));
  const std::string name = settings_.text(
      "tokenizer_class",
      model_.text("tokenizer_class", implied == by_model_type.end() ? "" : implied->second));
  return name.ends_with("Fast") ? name.substr(0, name.rfind("Fast")) : name;
}

// special_tokens_map.json has the last word, unless tokenizer_config.json lists the added tokens.
std::optional<Spec> TokenizerConfig::special(std::string_view key) const {
  const bool mapped = !settings_.find("added_tokens_decoder") && special_map_.find(key);
  return (mapped ? special_map_ : settings_).find(key);
}

std::string TokenizerConfig::token(const std::string& role, const TokenRoles& defaults) const {
  if (const std::optional<Spec> given = special(role)) return read_token(*given, true).content;
  return defaults.contains(role) ? defaults.at(role) : "";
}

std::vector<AddedToken> TokenizerConfig::special_tokens(const TokenRoles& defaults) const {
  std::vector<AddedToken> tokens;
  for (const char* role : kRoles) {
    const std::optional<Spec> given = special(role);
    tokens.push_back(given ? read_token(*given, true)
                           : AddedToken{.content = token(role, defaults), .special = true});
  }
  // A model may have roles of its own, such as "image_token".
  for (const auto& [key, value] : settings_.members()) {
    if (key.ends_with("_token") && value.is_text() && std::ranges::count(kRoles, key) == 0) {
      tokens.push_back(read_token(value, true));
    }
  }
  for (const char* key : {"extra_special_tokens", "additional_special_tokens"}) {
    const std::optional<Spec> extra = special(key);
    if (!extra) continue;
    if (extra->is_list()) {
      for (const Spec& item : extra->items()) tokens.push_back(read_token(item, true));
    } else {
      for (const auto& [role, item] : extra->members()) tokens.push_back(read_token(item, true));
    }
  }
  return tokens;
}

std::vector<AddedToken> TokenizerConfig::added_tokens(const std::optional<Spec>& in_file,
                                                      bool rebuilt,
                                                      const TokenRoles& defaults) const {
  const std::vector<AddedToken> specials = special_tokens(defaults);
  std::vector<AddedToken> from_file;
  if (in_file) {
    for (const Spec& item : in_file->items()) from_file.push_back(read_token(item, false));
  }

  std::map<int32_t, AddedToken> by_id;
  if (const std::optional<Spec> listed = settings_.find("added_tokens_decoder")) {
    for (const auto& [key, entry] : listed->members()) {
      by_id[read_id(key, entry)] = read_token(entry, false);
    }
  } else {
    for (const auto& [content, id] : added_.members()) {
      const bool special = std::ranges::count(specials, content, &AddedToken::content) > 0;
      by_id[id.id()] = {
          .content = std::string(content), .special = special, .normalized = !special};
    }
    for (size_t i = 0; i < from_file.size(); ++i)
      by_id[in_file->at(i).at("id").id()] = from_file[i];
  }

  std::vector<AddedToken> tokens;
  if (!rebuilt) tokens = std::move(from_file);
  for (auto& [id, listed] : by_id) {
    listed.stated_id = id;
    listed.special |= std::ranges::any_of(kRoles, [&, &own = listed](const char* role) {
      return token(role, defaults) == own.content;
    });
    tokens.push_back(std::move(listed));
  }
  std::set<std::string> present;
  for (const AddedToken& listed : tokens) present.insert(listed.content);
  for (const AddedToken& special : specials) {
    if (present.insert(special.content).second) tokens.push_back(special);
  }
  return tokens;
}

}  // namespace quadriga::tokenization

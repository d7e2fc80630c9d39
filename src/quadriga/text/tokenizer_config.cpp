#include "quadriga/text/tokenizer_config.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga::tokenization {
namespace {

constexpr std::array kRoles = {"bos_token", "eos_token", "unk_token", "sep_token",
                               "pad_token", "cls_token", "mask_token"};

Spec read_optional(const std::filesystem::path& path) {
  return {path.string(), std::filesystem::exists(path) ? read_json_object(path) : Json::object()};
}

// A model may have roles of its own, such as "image_token".
bool names_own_role(std::string_view key, const Spec& value) {
  return key.ends_with("_token") && value.is_text() && !std::ranges::contains(kRoles, key);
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
    : folder_(folder),
      settings_(read_optional(folder / "tokenizer_config.json")),
      model_(read_optional(folder / "config.json")),
      special_map_(read_optional(folder / "special_tokens_map.json")),
      added_(read_optional(folder / "added_tokens.json")) {
  for (const char* key : {"split_special_tokens", "fix_mistral_regex"}) {
    if (settings_.flag(key, false)) settings_.refuse(key);
  }
}

std::string TokenizerConfig::class_name() const {
  static const std::map<std::string, std::string> by_model_type = {
      {"bart", "RobertaTokenizer"},
      {"bert", "BertTokenizer"},
      {"distilbert", "BertTokenizer"},
      {"gpt2", "GPT2Tokenizer"},
      {"m2m_100", "M2M100Tokenizer"},
      {"marian", "MarianTokenizer"},
      {"mbart", "MBartTokenizer"},
      {"mistral", "TokenizersBackend"},
      {"mt5", "T5Tokenizer"},
      {"qwen2", "Qwen2Tokenizer"},
      {"qwen3", "Qwen2Tokenizer"},
      {"roberta", "RobertaTokenizer"},
      {"layoutlm", "BertTokenizer"},
      {"layoutlmv2", "LayoutLMv2Tokenizer"},
      {"layoutxlm", "LayoutXLMTokenizer"},
      {"t5", "T5Tokenizer"},
      {"xlm-roberta", "XLMRobertaTokenizer"}};
  const std::string type = model_.text("model_type", "");
  std::string name = by_model_type.contains(type) ? by_model_type.at(type) : "";
  // For these two, AutoTokenizer disregards the class that the files name.
  if (type == "mistral" || type == "qwen2") return name;

  name = settings_.text("tokenizer_class", model_.text("tokenizer_class", name));
  if (name.ends_with("Fast")) name.resize(name.rfind("Fast"));
  if (name == "DistilBertTokenizer" || name == "LayoutLMTokenizer") return "BertTokenizer";
  if (name == "BartTokenizer") return "RobertaTokenizer";
  // Checkpoints with a byte-level vocabulary often claim this class, which could not run it.
  const fs::path file = folder_ / "tokenizer.json";
  const bool mislabelled =
      name == "LlamaTokenizer" && fs::exists(file) && read_file(file).contains(R"("ByteLevel")");
  return mislabelled || name == "PreTrainedTokenizer" ? "TokenizersBackend" : name;
}

// special_tokens_map.json has the last word, unless tokenizer_config.json lists the added tokens.
const Spec& TokenizerConfig::source_of(std::string_view key) const {
  const bool mapped = !settings_.find("added_tokens_decoder") && special_map_.mentions(key);
  return mapped ? special_map_ : settings_;
}

std::string TokenizerConfig::token(const std::string& role, const TokenRoles& defaults) const {
  const Spec& source = source_of(role);
  if (const std::optional<Spec> given = source.find(role)) return read_token(*given, true).content;
  return defaults.contains(role) && !source.mentions(role) ? defaults.at(role) : "";
}

TokenRoles TokenizerConfig::named_tokens(const TokenRoles& defaults) const {
  TokenRoles named;
  for (const char* role : kRoles) {
    if (std::string text = token(role, defaults); !text.empty()) named[role] = std::move(text);
  }
  for (const auto& [key, value] : settings_.members()) {
    if (names_own_role(key, value)) named.emplace(key, value.text());
  }
  return named;
}

std::vector<AddedToken> TokenizerConfig::extra_tokens(const ClassTokens& of_class) const {
  constexpr std::string_view kExtra = "extra_special_tokens";
  constexpr std::string_view kOlder = "additional_special_tokens";
  std::vector<AddedToken> tokens;
  const auto add = [&](const std::optional<Spec>& list) {
    if (!list) return;
    if (list->is_list()) {
      for (const Spec& item : list->items()) tokens.push_back(read_token(item, true));
    } else {
      for (const auto& [role, item] : list->members()) tokens.push_back(read_token(item, true));
    }
  };
  const std::optional<Spec> extra = source_of(kExtra).find(kExtra);
  add(extra);
  if (tokens.empty() || !extra->is_list()) add(settings_.find(kOlder));
  // Even an empty list, or a null, displaces every other.
  if (settings_.mentions(kOlder) || (extra ? extra->is_list() : settings_.mentions(kExtra))) {
    return tokens;
  }
  if (of_class.pieces) {
    tokens.append_range(*of_class.pieces);
  } else {
    add(source_of(kOlder).find(kOlder));
  }
  for (const std::string& name : of_class.extra)
    tokens.push_back({.content = name, .special = true});
  return tokens;
}

std::vector<AddedToken> TokenizerConfig::special_tokens(const ClassTokens& of_class) const {
  std::vector<AddedToken> tokens;
  for (const std::string role : kRoles) {
    const std::optional<Spec> given = source_of(role).find(role);
    if (given && !given->is_text()) {
      tokens.push_back(read_token(*given, true));
    } else {
      tokens.push_back(role == "mask_token" ? of_class.mask : AddedToken{.special = true});
      tokens.back().content = token(role, of_class.roles);
    }
  }
  for (const auto& [key, value] : settings_.members()) {
    if (names_own_role(key, value)) tokens.push_back(read_token(value, true));
  }
  tokens.append_range(extra_tokens(of_class));
  return tokens;
}

std::vector<AddedToken> TokenizerConfig::added_tokens(const std::optional<Spec>& in_file,
                                                      bool rebuilt,
                                                      const ClassTokens& of_class) const {
  const std::vector<AddedToken> specials = special_tokens(of_class);
  const auto is_named = [&](std::string_view content) {
    return std::ranges::contains(specials, content, &AddedToken::content);
  };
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
      const bool special = is_named(content);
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
      return token(role, of_class.roles) == own.content;
    });
    if (of_class.specials == ClassTokens::Specials::kNamedOnly)
      listed.special = is_named(listed.content);
    tokens.push_back(std::move(listed));
  }
  std::set<std::string> present;
  for (const AddedToken& listed : tokens) present.insert(listed.content);
  for (const AddedToken& special : specials) {
    if (of_class.specials == ClassTokens::Specials::kReset) {
      tokens.push_back({.content = special.content, .special = true});
    } else if (present.insert(special.content).second) {
      tokens.push_back(special);
    }
  }
  return tokens;
}

}  // namespace quadriga::tokenization

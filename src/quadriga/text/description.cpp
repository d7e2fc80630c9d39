#include "quadriga/text/description.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/tokenizer_config.h"

// The tokenizer classes of BERT, RoBERTa and XLM-RoBERTa take little more than the vocabulary from
// tokenizer.json, and build the other stages from tokenizer_config.json. The export is used through
// them, so training has to see the ids that they give.
namespace quadriga::tokenization {
namespace {

// What a class puts in place of the file's sections, in the file's own format.
struct Recipe {
  TokenRoles default_tokens;
  Json sections;
};

// `places` are special tokens, or "$A" and "$B". Those from `second` on have the type id 1.
Json template_of(const std::vector<std::string>& places, size_t second = SIZE_MAX) {
  Json slots = Json::array();
  for (const std::string& place : places) {
    const bool is_text = place == "$A" || place == "$B";
    Json& slot = slots.emplace_back()[is_text ? "Sequence" : "SpecialToken"];
    slot["id"] = is_text ? place.substr(1) : place;
    slot["type_id"] = slots.size() > second ? 1 : 0;
  }
  return slots;
}

Recipe bert_recipe(const TokenizerConfig& config) {
  const TokenRoles tokens = {{"unk_token", "[UNK]"},
                             {"sep_token", "[SEP]"},
                             {"pad_token", "[PAD]"},
                             {"cls_token", "[CLS]"},
                             {"mask_token", "[MASK]"}};
  Json sections = Json::parse(R"({
    "normalizer": {"type": "BertNormalizer", "clean_text": true},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {"type": "WordPiece", "continuing_subword_prefix": "##",
              "max_input_chars_per_word": 100},
    "post_processor": {"type": "TemplateProcessing"},
    "decoder": {"type": "WordPiece"}})");
  const Spec& settings = config.settings();
  const bool lower = settings.flag("do_lower_case", true);
  sections["normalizer"]["lowercase"] = lower;
  sections["normalizer"]["strip_accents"] = settings.flag("strip_accents", lower);
  sections["normalizer"]["handle_chinese_chars"] = settings.flag("tokenize_chinese_chars", true);
  sections["model"]["unk_token"] = config.token("unk_token", tokens);
  const std::string cls = config.token("cls_token", tokens);
  const std::string sep = config.token("sep_token", tokens);
  sections["post_processor"]["single"] = template_of({cls, "$A", sep});
  sections["post_processor"]["pair"] = template_of({cls, "$A", sep, "$B", sep}, 3);
  return {tokens, std::move(sections)};
}

TokenRoles roberta_tokens() {
  return {{"bos_token", "<s>"},    {"eos_token", "</s>"},  {"unk_token", "<unk>"},
          {"sep_token", "</s>"},   {"pad_token", "<pad>"}, {"cls_token", "<s>"},
          {"mask_token", "<mask>"}};
}

Json roberta_templates(const TokenizerConfig& config, const char* start_role,
                       const char* end_role) {
  const std::string start = config.token(start_role, roberta_tokens());
  const std::string end = config.token(end_role, roberta_tokens());
  return {{"type", "TemplateProcessing"},
          {"single", template_of({start, "$A", end})},
          {"pair", template_of({start, "$A", end, end, "$B", end})}};
}

Recipe roberta_recipe(const TokenizerConfig& config) {
  const Json byte_level = {{"type", "ByteLevel"},
                           {"add_prefix_space", config.settings().flag("add_prefix_space", false)},
                           {"trim_offsets", config.settings().flag("trim_offsets", true)}};
  Json sections;
  sections["pre_tokenizer"] = sections["decoder"] = byte_level;
  sections["model"]["type"] = "BPE";
  sections["post_processor"]["type"] = "Sequence";
  sections["post_processor"]["processors"] =
      Json::array({byte_level, roberta_templates(config, "cls_token", "sep_token")});
  return {roberta_tokens(), std::move(sections)};
}

// Of the file's normalisers, the class keeps the character map alone.
Recipe xlm_roberta_recipe(const TokenizerConfig& config, const std::optional<Spec>& normalizer) {
  Json sections = Json::parse(R"({
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}]},
    "model": {"type": "Unigram", "unk_id": 3},
    "decoder": {"type": "Metaspace", "replacement": "\u2581"}})");
  sections["decoder"]["add_prefix_space"] = config.settings().flag("add_prefix_space", true);
  sections["pre_tokenizer"]["pretokenizers"].push_back(sections["decoder"]);
  sections["post_processor"] = roberta_templates(config, "bos_token", "eos_token");
  if (normalizer) {
    const std::optional<Spec> list = normalizer->find("normalizers");
    for (const Spec& stage : list ? list->items() : std::vector{*normalizer}) {
      if (const std::optional<Spec> map = stage.find("precompiled_charsmap")) {
        sections["normalizer"] = {{"type", "Precompiled"}, {"precompiled_charsmap", map->text()}};
        break;
      }
    }
  }
  return {roberta_tokens(), std::move(sections)};
}

// One token a line, numbered from 0.
Json read_vocab_txt(const fs::path& path) {
  const std::string content = read_file(path);
  Json vocab = Json::object();
  int32_t id = 0;
  for (std::string_view rest = content; !rest.empty(); ++id) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (well_formed_length(line) != line.size()) {
      throw UserError(cat(path.string(), ":", id + 1, ": not valid UTF-8"),
                      "Correct the file, or restore it from where it came.");
    }
    vocab[std::string(line.substr(0, skip_backward(line, line.size(), is_space)))] = id;
  }
  Json file;
  file["model"]["vocab"] = std::move(vocab);
  return file;
}

std::optional<Recipe> recipe_for(const std::string& class_name, const TokenizerConfig& config,
                                 const Spec& file) {
  if (class_name == "BertTokenizer") return bert_recipe(config);
  if (class_name == "RobertaTokenizer") return roberta_recipe(config);
  if (class_name == "XLMRobertaTokenizer")
    return xlm_roberta_recipe(config, file.find("normalizer"));
  return std::nullopt;
}

// The sections that the class builds, with the file's vocabulary moved into them.
Spec rebuild(const std::string& class_name, Json sections, const Spec& file) {
  const char* remedy =
      "To run the file as written, set \"tokenizer_class\" to \"PreTrainedTokenizerFast\" in "
      "tokenizer_config.json.";
  const std::string type = subword_model_type(file.at("model"));
  if (type != sections["model"]["type"]) {
    throw UserError(cat(file.place(), ": the model is ", quote(type), ", but ", class_name,
                        " expects ", sections["model"]["type"]),
                    remedy);
  }
  std::vector<std::string> changed;
  for (const char* key : {"normalizer", "pre_tokenizer", "model"}) {
    const std::optional<Spec> written = file.find(key);
    if (written && written->contradicts(sections[key])) changed.emplace_back(key);
  }
  if (!changed.empty()) {
    log::warning(cat(file.place(), ": ", class_name, " overrides its ", join(changed, " and "),
                     ", here as in AutoTokenizer. ", remedy));
  }
  for (const char* key : {"vocab", "merges"}) sections["model"][key] = file.at("model").take(key);
  return {file.place(), std::move(sections)};
}

}  // namespace

Description describe(const fs::path& folder) {
  const TokenizerConfig config(folder);
  const bool has_json = fs::exists(folder / "tokenizer.json");
  const fs::path path = folder / (has_json ? "tokenizer.json" : "vocab.txt");
  std::string class_name = config.class_name();
  if (class_name == "DistilBertTokenizer" || (class_name.empty() && !has_json)) {
    class_name = "BertTokenizer";
  }
  if (!has_json && (!fs::exists(path) || class_name != "BertTokenizer")) {
    throw UserError(
        cat(folder.string(), ": found no tokenizer.json, and ",
            fs::exists(path) ? cat("vocab.txt is not enough for a ", class_name) : "no vocab.txt"),
        "Write one with AutoTokenizer.from_pretrained(model).save_pretrained(folder), or name a "
        "folder that has one.");
  }

  const Spec file(path.string(), has_json ? read_json_object(path) : read_vocab_txt(path));
  // Tasks cut long texts into windows, and nothing is padded.
  file.skip({"truncation", "padding"});
  file.skip({"version", "added_tokens", "normalizer", "pre_tokenizer", "model", "post_processor",
             "decoder"});
  file.finish();

  std::optional<Recipe> recipe = recipe_for(class_name, config, file);
  const TokenRoles defaults = recipe ? recipe->default_tokens : TokenRoles();
  const Spec stages = recipe ? rebuild(class_name, std::move(recipe->sections), file) : file;
  return {
      .model = stages.at("model"),
      .normalizer = stages.find("normalizer"),
      .pre_tokenizer = stages.find("pre_tokenizer"),
      .post_processor = stages.find("post_processor"),
      .decoder = stages.find("decoder"),
      .added_tokens = config.added_tokens(file.find("added_tokens"), recipe.has_value(), defaults),
      .unknown_token = config.token("unk_token", defaults)};
}

}  // namespace quadriga::tokenization

#include "quadriga/text/tokenizer_classes.h"

namespace quadriga::tokenization {
namespace {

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

TokenizerClass bert_class(const TokenizerConfig& config) {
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

TokenizerClass roberta_class(const TokenizerConfig& config) {
  const Json byte_level = {{"type", "ByteLevel"},
                           {"add_prefix_space", config.settings().flag("add_prefix_space", false)},
                           {"trim_offsets", config.settings().flag("trim_offsets", true)}};
  Json sections = Json::parse(R"({
    "model": {"type": "BPE", "dropout": 0, "continuing_subword_prefix": "",
              "end_of_word_suffix": "", "fuse_unk": false, "byte_fallback": false,
              "ignore_merges": false},
    "post_processor": {"type": "Sequence"},
    "decoder": {"type": "ByteLevel"}})");
  sections["pre_tokenizer"] = byte_level;
  sections["post_processor"]["processors"] =
      Json::array({byte_level, roberta_templates(config, "cls_token", "sep_token")});
  return {roberta_tokens(), std::move(sections)};
}

// Of the file's normalisers, the class keeps the character map alone.
TokenizerClass xlm_roberta_class(const TokenizerConfig& config,
                                 const std::optional<Spec>& normalizer) {
  Json sections = Json::parse(R"({
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}]},
    "model": {"type": "Unigram", "unk_id": 3, "byte_fallback": false},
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

}  // namespace

std::optional<TokenizerClass> find_class(const std::string& name, const TokenizerConfig& config,
                                         const Spec& file) {
  if (name == "BertTokenizer") return bert_class(config);
  if (name == "RobertaTokenizer") return roberta_class(config);
  if (name == "XLMRobertaTokenizer") return xlm_roberta_class(config, file.find("normalizer"));
  return std::nullopt;
}

}  // namespace quadriga::tokenization

#include "quadriga/text/tokenizer_classes.h"

#include <algorithm>

#include "quadriga/text/class_parts.h"
#include "quadriga/text/piece_classes.h"

namespace quadriga::tokenization {
namespace {

TokenizerClass bert_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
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
    "decoder": {"type": "WordPiece"}})");
  const Spec& settings = config.settings();
  const bool lower = settings.flag("do_lower_case", true);
  sections["normalizer"]["lowercase"] = lower;
  sections["normalizer"]["strip_accents"] = settings.flag("strip_accents", lower);
  sections["normalizer"]["handle_chinese_chars"] = settings.flag("tokenize_chinese_chars", true);
  sections["model"]["unk_token"] = config.token("unk_token", tokens);
  const std::string cls = config.token("cls_token", tokens);
  const std::string sep = config.token("sep_token", tokens);
  sections["post_processor"] = templates({cls, "$A", sep}, {cls, "$A", sep, "$B", sep}, 3);
  return {.tokens = {tokens}, .sections = std::move(sections)};
}

Json byte_level_sections(const TokenizerConfig& config) {
  Json sections = Json::parse(R"({
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"type": "BPE", "dropout": 0, "continuing_subword_prefix": "",
              "end_of_word_suffix": "", "fuse_unk": false, "byte_fallback": false,
              "ignore_merges": false},
    "decoder": {"type": "ByteLevel"}})");
  sections["pre_tokenizer"]["add_prefix_space"] = config.settings().flag("add_prefix_space", false);
  return sections;
}

TokenizerClass roberta_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
  Json sections = byte_level_sections(config);
  sections["pre_tokenizer"]["trim_offsets"] = config.settings().flag("trim_offsets", true);
  const Json stages =
      Json::array({sections["pre_tokenizer"], roberta_templates(config, "cls_token", "sep_token")});
  sections["post_processor"] = {{"type", "Sequence"}, {"processors", stages}};
  return {.tokens = {fairseq_tokens()}, .sections = std::move(sections)};
}

constexpr const char* kEndOfText = "<|endoftext|>";

TokenizerClass gpt2_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
  const TokenRoles roles = {
      {"bos_token", kEndOfText}, {"eos_token", kEndOfText}, {"unk_token", kEndOfText}};
  return {.tokens = {roles}, .sections = byte_level_sections(config)};
}

TokenizerClass qwen2_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
  constexpr const char* kWords =
      R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*)"
      R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  const Json split = {{"type", "Split"},
                      {"pattern", {{"Regex", kWords}}},
                      {"behavior", "Isolated"},
                      {"invert", false}};
  Json sections = byte_level_sections(config);
  sections["normalizer"]["type"] = "NFC";
  sections["pre_tokenizer"]["use_regex"] = false;
  const Json stages = Json::array({split, sections["pre_tokenizer"]});
  sections["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", stages}};
  const TokenRoles roles = {
      {"eos_token", kEndOfText}, {"unk_token", kEndOfText}, {"pad_token", kEndOfText}};
  return {.tokens = {.roles = roles, .specials = ClassTokens::Specials::kReset},
          .sections = std::move(sections)};
}

}  // namespace

const ClassEntry* find_class(const std::string& name) {
  static const std::vector<ClassEntry> classes = {
      {"BertTokenizer", bert_class, {"vocab.txt"}},
      {"GPT2Tokenizer", gpt2_class, {"vocab.json", "merges.txt"}},
      {"LayoutLMv2Tokenizer", bert_class, {"vocab.txt"}},
      {"LayoutXLMTokenizer", layoutxlm_class, {"sentencepiece.bpe.model"}},
      {"LlamaTokenizer", llama_class, {"tokenizer.model"}},
      {"M2M100Tokenizer", m2m100_class, {"vocab.json", "sentencepiece.bpe.model"}, false},
      {"MarianTokenizer", marian_class, {"vocab.json", "source.spm", "target.spm"}, false},
      {"MBart50Tokenizer", mbart50_class, {"sentencepiece.bpe.model"}},
      {"MBartTokenizer", mbart_class, {"sentencepiece.bpe.model"}},
      {"NllbTokenizer", nllb_class, {"sentencepiece.bpe.model"}},
      {"Qwen2Tokenizer", qwen2_class, {"vocab.json", "merges.txt"}},
      {"RobertaTokenizer", roberta_class, {"vocab.json", "merges.txt"}},
      {"T5Tokenizer", t5_class, {"spiece.model"}},
      {"XLMRobertaTokenizer", xlm_roberta_class, {"sentencepiece.bpe.model"}},
  };
  const auto found = std::ranges::find(classes, name, &ClassEntry::name);
  return found == classes.end() ? nullptr : &*found;
}

Json configured_templates(const TokenizerConfig& config, const TokenRoles& roles) {
  const auto framed = [&](const char* text) {
    std::vector<std::string> places = {config.token("bos_token", roles), text,
                                       config.token("eos_token", roles)};
    if (!config.settings().flag("add_bos_token", false)) places.front().clear();
    if (!config.settings().flag("add_eos_token", false)) places.back().clear();
    std::erase(places, "");
    return places;
  };
  const std::vector<std::string> single = framed("$A");
  std::vector<std::string> pair = single;
  pair.append_range(framed("$B"));
  return templates(single, pair, single.size());
}

}  // namespace quadriga::tokenization

#include "quadriga/text/piece_classes.h"

#include <iterator>
#include <sstream>

#include "quadriga/base/strings.h"
#include "quadriga/text/class_parts.h"

namespace quadriga::tokenization {
namespace {

// In the order of their ids.
constexpr const char* kMBartCodes =
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT "
    "lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN";
constexpr const char* kFurtherMBart50Codes =
    "af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF "
    "pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";
constexpr const char* kM2M100Codes =
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu "
    "ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms "
    "my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur "
    "uz vi wo xh yi yo zh zu";
constexpr const char* kWmt21Codes = "en ha is ja cs ru zh de";

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

Json unigram_sections(int32_t unknown_id, std::string_view prepend_scheme = "always") {
  Json sections = Json::parse(R"({
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}]},
    "model": {"type": "Unigram", "byte_fallback": false}})");
  sections["model"]["unk_id"] = unknown_id;
  sections["decoder"] = metaspace(prepend_scheme);
  sections["pre_tokenizer"]["pretokenizers"].push_back(sections["decoder"]);
  return sections;
}

// fairseq numbers its four special tokens before SentencePiece's ordinary ones.
TokenizerClass fairseq_class(const TokenizerConfig& config, Json sections) {
  TokenizerClass made{.tokens = {fairseq_tokens()}, .sections = std::move(sections)};
  for (const char* role : {"bos_token", "pad_token", "eos_token", "unk_token"}) {
    made.leading.push_back(config.token(role, made.tokens.roles));
  }
  return made;
}

// The language's token opens a text, or else follows the end token.
void frame_with_language(const TokenizerConfig& config, const char* default_source,
                         bool language_first, TokenizerClass& made) {
  LanguageSettings& languages = made.languages;
  languages.place = config.settings().place();
  languages.source = config.settings().text("src_lang", default_source);
  languages.target = config.settings().text("tgt_lang", made.pieces ? "" : languages.source);
  const std::string code = languages.token(languages.source);
  const std::string end = config.token("eos_token", made.tokens.roles);
  made.sections["post_processor"] = language_first
                                        ? templates({code, "$A", end}, {code, "$A", "$B", end})
                                        : templates({"$A", end, code}, {"$A", "$B", end, code});
  made.overrides_published_files = true;
}

// `run` is what takes the place of two or more spaces.
TokenizerClass either_mbart_class(const TokenizerConfig& config, const std::string& character_map,
                                  const std::string& codes, std::string_view run) {
  TokenizerClass made = fairseq_class(config, unigram_sections(3));
  const Json strip = {{"type", "Strip"}, {"strip_left", false}, {"strip_right", true}};
  made.sections["normalizer"] = normalizers(character_map, {strip, replace_pattern(" {2,}", run)});
  made.languages = {.codes = words_of(codes), .shape = "aa_AA"};
  made.tokens.extra = made.trailing = made.languages.codes;
  made.trailing.push_back(config.token("mask_token", made.tokens.roles));
  made.tokens.mask.lstrip = true;
  return made;
}

// For the classes that leave cutting and joining to SentencePiece itself.
TokenizerClass native_class(const TokenizerConfig& config, TokenRoles roles, PieceSettings pieces) {
  if (const std::optional<Spec> options = config.settings().find("sp_model_kwargs"))
    options->finish();
  TokenizerClass made{
      .tokens = {.roles = std::move(roles), .specials = ClassTokens::Specials::kNamedOnly}};
  pieces.unknown_token = config.token("unk_token", made.tokens.roles);
  for (const AddedToken& token : config.special_tokens(made.tokens))
    pieces.specials.insert(token.content);
  made.pieces = std::move(pieces);
  return made;
}

TokenRoles t5_tokens() {
  return {{"eos_token", "</s>"}, {"unk_token", "<unk>"}, {"pad_token", "<pad>"}};
}

}  // namespace

TokenizerClass layoutxlm_class(const TokenizerConfig& config, const std::string& character_map) {
  TokenizerClass made = xlm_roberta_class(config, character_map);
  const Json strip = {{"type", "Strip"}, {"strip_left", false}, {"strip_right", true}};
  made.sections["normalizer"] = normalizers(character_map, {strip, replace_pattern(" {2,}", "▁")});
  made.sections["pre_tokenizer"] = made.sections["decoder"];
  made.sections["post_processor"] = roberta_templates(config, "cls_token", "sep_token");
  made.tokens.mask.lstrip = true;
  made.overrides_published_files = true;
  return made;
}

TokenizerClass xlm_roberta_class(const TokenizerConfig& config, const std::string& character_map) {
  const bool prefixed = config.settings().flag("add_prefix_space", true);
  TokenizerClass made = fairseq_class(config, unigram_sections(3, prefixed ? "always" : "never"));
  made.sections["normalizer"] = normalizers(character_map);
  made.sections["post_processor"] = roberta_templates(config, "bos_token", "eos_token");
  made.trailing = {config.token("mask_token", made.tokens.roles)};
  return made;
}

TokenizerClass t5_class(const TokenizerConfig& config, const std::string& character_map) {
  TokenizerClass made{
      .tokens = {t5_tokens()}, .sections = unigram_sections(2), .overrides_published_files = true};
  made.sections["normalizer"] = normalizers(character_map);
  const std::string end = config.token("eos_token", made.tokens.roles);
  made.sections["post_processor"] = templates({"$A", end}, {"$A", end, "$B", end});
  const std::optional<Spec> count = config.settings().find("extra_ids");
  for (int32_t i = 0; i < (count ? count->id() : 100); ++i)
    made.tokens.extra.push_back(cat("<extra_id_", i, ">"));
  made.trailing.assign(made.tokens.extra.rbegin(), made.tokens.extra.rend());
  return made;
}

TokenizerClass llama_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
  const bool prefixed = config.settings().flag("add_prefix_space", true);
  const char* scheme = config.settings().flag("legacy", false) ? "always" : "first";
  Json sections = Json::parse(R"({
    "model": {"type": "BPE", "dropout": 0, "fuse_unk": true, "byte_fallback": true,
              "ignore_merges": false}})");
  sections["pre_tokenizer"] = metaspace(prefixed ? scheme : "never", false);
  sections["decoder"] = spaced_decoders(true, prefixed);
  const TokenRoles roles = {{"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}};
  return {.tokens = {roles}, .sections = std::move(sections), .overrides_published_files = true};
}

TokenizerClass mbart_class(const TokenizerConfig& config, const std::string& character_map) {
  TokenizerClass made = either_mbart_class(config, character_map, kMBartCodes, "\u2581");
  frame_with_language(config, "en_XX", false, made);
  return made;
}

TokenizerClass mbart50_class(const TokenizerConfig& config, const std::string& character_map) {
  TokenizerClass made =
      either_mbart_class(config, character_map, cat(kMBartCodes, " ", kFurtherMBart50Codes), " ");
  made.sections["pre_tokenizer"] = metaspace("always");
  frame_with_language(config, "en_XX", true, made);
  return made;
}

TokenizerClass nllb_class(const TokenizerConfig& config, const std::string& character_map) {
  TokenizerClass made = fairseq_class(config, Json::parse(R"({
    "model": {"type": "BPE", "dropout": 0, "fuse_unk": true, "byte_fallback": false,
              "ignore_merges": false}})"));
  made.sections["model"]["unk_token"] = config.token("unk_token", made.tokens.roles);
  if (!character_map.empty())
    made.sections["normalizer"] = normalizers(character_map, {replace_pattern(" {2,}", " ")});
  made.sections["pre_tokenizer"] = metaspace("always");
  made.sections["decoder"] = metaspace("always");
  made.tokens.mask = {.special = true, .normalized = true, .lstrip = true};
  made.languages.shape = "aaa_Aaaa";
  frame_with_language(config, "eng_Latn", !config.settings().flag("legacy_behaviour", false), made);
  return made;
}

TokenizerClass marian_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
  if (config.settings().flag("separate_vocabs", false)) config.settings().refuse("separate_vocabs");
  TokenizerClass made = native_class(config, t5_tokens(),
                                     {.source = config.folder() / "source.spm",
                                      .target = config.folder() / "target.spm",
                                      .marian = true});
  const std::string end = config.token("eos_token", made.tokens.roles);
  made.sections["post_processor"] = templates({"$A", end}, {"$A", "$B", end});
  return made;
}

TokenizerClass m2m100_class(const TokenizerConfig& config, const std::string& /*character_map*/) {
  const std::string set = config.settings().text("language_codes", "m2m100");
  if (set != "m2m100" && set != "wmt21")
    config.settings().refuse(cat("the language_codes ", quote(set)));
  TokenRoles roles = fairseq_tokens();
  roles.erase("cls_token");
  roles.erase("mask_token");
  const std::filesystem::path model = config.folder() / "sentencepiece.bpe.model";
  TokenizerClass made = native_class(config, std::move(roles), {.source = model, .target = model});
  made.languages = {.codes = words_of(set == "wmt21" ? kWmt21Codes : kM2M100Codes), .affix = "__"};
  frame_with_language(config, "en", true, made);
  return made;
}

}  // namespace quadriga::tokenization

#include "quadriga/text/class_parts.h"

namespace quadriga::tokenization {
namespace {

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

}  // namespace

Json templates(const std::vector<std::string>& single, const std::vector<std::string>& pair,
               size_t second) {
  return {{"type", "TemplateProcessing"},
          {"single", template_of(single)},
          {"pair", template_of(pair, second)}};
}

TokenRoles fairseq_tokens() {
  return {{"bos_token", "<s>"},    {"eos_token", "</s>"},  {"unk_token", "<unk>"},
          {"sep_token", "</s>"},   {"pad_token", "<pad>"}, {"cls_token", "<s>"},
          {"mask_token", "<mask>"}};
}

Json roberta_templates(const TokenizerConfig& config, const char* start_role,
                       const char* end_role) {
  const std::string start = config.token(start_role, fairseq_tokens());
  const std::string end = config.token(end_role, fairseq_tokens());
  return templates({start, "$A", end}, {start, "$A", end, end, "$B", end});
}

Json metaspace(std::string_view prepend_scheme, bool split) {
  return {{"type", "Metaspace"},
          {"replacement", "\u2581"},
          {"prepend_scheme", prepend_scheme},
          {"add_prefix_space", prepend_scheme != "never"},
          {"split", split}};
}

Json replace_pattern(std::string_view regex, std::string_view content) {
  return {{"type", "Replace"}, {"pattern", {{"Regex", regex}}}, {"content", content}};
}

Json normalizers(const std::string& character_map, std::vector<Json> stages) {
  if (!character_map.empty()) {
    stages.insert(stages.begin(),
                  Json{{"type", "Precompiled"}, {"precompiled_charsmap", character_map}});
  }
  if (stages.size() > 1) return {{"type", "Sequence"}, {"normalizers", std::move(stages)}};
  return stages.empty() ? Json() : std::move(stages.front());
}

Json spaced_decoders(bool byte_fallback, bool prefixed) {
  Json stages =
      Json::parse(R"([{"type": "Replace", "pattern": {"String": "\u2581"}, "content": " "}])");
  if (byte_fallback) stages.push_back({{"type", "ByteFallback"}});
  stages.push_back({{"type", "Fuse"}});
  if (prefixed) stages.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  return {{"type", "Sequence"}, {"decoders", std::move(stages)}};
}

}  // namespace quadriga::tokenization

#include "quadriga/formats/fields.h"

#include <algorithm>

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using Ranking = std::vector<std::vector<std::string_view>>;

std::vector<size_t> best_ranked(const std::vector<std::string>& names, const Ranking& ranking) {
  std::vector<size_t> found;
  for (const auto& rank : ranking) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (std::ranges::contains(rank, lower_case(trim(names[i])))) found.push_back(i);
    }
    if (!found.empty()) break;
  }
  return found;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lower_case(name), lower_case);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

std::vector<size_t> usual_word_fields(const std::vector<std::string>& names) {
  static const Ranking ranking = {{"tokens", "token", "words", "word", "form"},
                                  {"text", "sentence"}};
  return best_ranked(names, ranking);
}

std::vector<size_t> usual_tag_fields(const std::vector<std::string>& names) {
  static const Ranking ranking = {{"ner_tags", "ner_tag", "ner_labels", "ner"},
                                  {"tags", "tag", "labels", "label"},
                                  {"upos", "pos_tags", "pos", "chunk_tags"}};
  return best_ranked(names, ranking);
}

bool has_extension(const std::filesystem::path& path,
                   std::initializer_list<std::string_view> extensions) {
  return std::ranges::contains(extensions, lower_case(path.extension().string()));
}

bool has_json_extension(const std::filesystem::path& path) {
  return has_extension(path, {".json", ".jsonl", ".ndjson"});
}

std::string describe_skipped(const std::map<std::string, int64_t>& skipped) {
  std::string text;
  for (const auto& [reason, count] : skipped) {
    text += (text.empty() ? "; skipped " : ", ") + counted(count, reason);
  }
  return text;
}

}  // namespace quadriga

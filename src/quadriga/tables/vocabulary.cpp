#include "quadriga/tables/vocabulary.h"

#include <algorithm>
#include <ranges>

#include "quadriga/base/strings.h"

namespace quadriga::tables {
namespace {

// A word is kept if it comes with so many tables, or with one in this many.
constexpr size_t kFewestTables = 3;
constexpr size_t kRarestShare = 50;

std::string entry_for(const Word& word) {
  if (word.month > 0) return "<month>";
  if (word.is_digits()) return dates_in({word}).empty() ? "<number>" : "<year>";
  return word.number ? word.text : word.key;
}

}  // namespace

Vocabulary::Vocabulary(std::string_view lines) {
  for (const auto line : std::views::split(lines, '\n')) {
    std::string word(line.begin(), line.end());
    if (word.ends_with('\r')) word.pop_back();
    if (word.empty()) continue;
    ids_.emplace(word, words_.size());
    words_.push_back(std::move(word));
  }
}

int64_t Vocabulary::id_of(const Word& word) const {
  const auto found = ids_.find(entry_for(word));
  return found != ids_.end() ? found->second : kUnknown;
}

std::string Vocabulary::text() const { return join(words_, "\n") + "\n"; }

void WordCounter::add(const Question& question) {
  const std::string& table = question.table->hash;
  const auto count = [&](const Words& words) {
    for (const Word& word : words) {
      std::set<std::string>& tables = tables_by_word_[entry_for(word)];
      if (tables.size() < kFewestTables) tables.insert(table);
    }
  };
  count(question.words);
  if (!tables_.insert(table).second) return;
  for (const Column& column : question.table->columns) count(column.words);
}

Vocabulary WordCounter::vocabulary() const {
  const size_t fewest = std::min(kFewestTables, tables_.size() / kRarestShare + 1);
  std::string lines = "<unknown>\n<end>\n";
  for (const auto& [word, tables] : tables_by_word_) {
    if (tables.size() >= fewest) lines += word + "\n";
  }
  return Vocabulary(lines);
}

}  // namespace quadriga::tables

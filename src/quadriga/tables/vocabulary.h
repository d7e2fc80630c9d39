#pragma once

#include <map>
#include <set>

#include "quadriga/tables/question.h"

namespace quadriga::tables {

// The words that have an embedding of their own.
class Vocabulary {
 public:
  static constexpr int64_t kUnknown = 0;
  static constexpr int64_t kEnd = 1;  // of a question

  // One word a line, as text() gives them.
  explicit Vocabulary(std::string_view lines);

  int64_t id_of(const Word& word) const;
  int64_t size() const { return std::ssize(words_); }
  std::string text() const;

 private:
  std::vector<std::string> words_;
  std::map<std::string, int64_t> ids_;
};

// Of questions and of columns' names. A word that few tables have would only teach the parser those
// tables, so it stays unknown.
class WordCounter {
 public:
  void add(const Question& question);
  Vocabulary vocabulary() const;

 private:
  std::map<std::string, std::set<std::string>> tables_by_word_;
  std::set<std::string> tables_;
};

}  // namespace quadriga::tables

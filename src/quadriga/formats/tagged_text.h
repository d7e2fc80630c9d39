#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/formats/input.h"

namespace quadriga {

struct FormPage;

struct Sentence {
  std::vector<std::string> words;
  std::vector<std::string> tags;         // one a word, none of them empty; no tags if unlabelled
  int64_t line = 0;                      // where it starts in its file, from 1
  std::shared_ptr<const FormPage> page;  // if these are the words of one; `line` is then its number
};

struct TaggedFormat {
  // --text_column_name and --label_column_name: a JSON key; in a column file, a number from 1 or a
  // name from the header or from CoNLL-U. Empty: inferred.
  std::string text_column;
  std::string label_column;
  // --labels: the names of the integer tags 0, 1, ...
  std::vector<std::string> labels;
  // False also admits unlabelled input, and keeps empty sentences so that outputs match inputs.
  bool tags_required = true;
  // --file_format: one of tagged_file_formats().
  std::string file_format = "auto";
  // Tags that may come, though the start of a stream does not show them.
  std::vector<std::string> known_tags;
};

// auto, columns, jsonl, text
const std::vector<std::string>& tagged_file_formats();

class SentenceParser;

// Reads CoNLL columns, JSON records or plain text, by the rules in docs/data-formats.md. Input that
// is malformed, ambiguous or without a word is a UserError.
class TaggedReader {
 public:
  TaggedReader(const Input& input, TaggedFormat format);
  ~TaggedReader();

  std::optional<Sentence> next();
  // The next `most` sentences, or as many as are left.
  std::vector<Sentence> take(size_t most = SIZE_MAX);

  // One line for the log: the file, what has been read, the columns taken, and what was skipped.
  std::string account() const;

 private:
  std::filesystem::path path_;
  TaggedFormat format_;
  std::unique_ptr<SentenceParser> parser_;
  int64_t sentences_ = 0;
  int64_t empty_ = 0;
  int64_t words_ = 0;
};

}  // namespace quadriga

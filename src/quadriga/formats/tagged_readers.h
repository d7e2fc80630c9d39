#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "quadriga/formats/column_survey.h"
#include "quadriga/formats/tagged_text.h"

// The parsers behind TaggedReader, one a file format.
namespace quadriga {

class SentenceParser {
 public:
  virtual ~SentenceParser() = default;

  // Tags are as written: an integer is still its digits.
  virtual std::optional<Sentence> next() = 0;
  // "words from column 1, tags from column 2"
  virtual std::string source() const = 0;

  std::map<std::string, int64_t> skipped;  // so far, by a singular noun: "comment"
};

[[noreturn]] void refuse_empty(const std::filesystem::path& path);

std::unique_ptr<SentenceParser> parse_tagged_columns(const Input& input, ColumnSurvey survey,
                                                     const TaggedFormat& format);
std::unique_ptr<SentenceParser> parse_tagged_json(const Input& input, const TaggedFormat& format);

}  // namespace quadriga

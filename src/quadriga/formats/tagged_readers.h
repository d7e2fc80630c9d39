#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "quadriga/formats/column_survey.h"
#include "quadriga/formats/tagged_text.h"

// The readers behind read_tagged_text, one a file format.
namespace quadriga {

// Tags are as written: an integer is still its digits.
struct TaggedReading {
  std::vector<Sentence> sentences;
  std::string source;                      // "words from column 1, tags from column 2"
  std::map<std::string, int64_t> skipped;  // by a singular noun: "comment"
};

TaggedReading read_tagged_columns(const ColumnSurvey& survey, const TaggedFormat& format);
TaggedReading read_tagged_json(const std::filesystem::path& path, const TaggedFormat& format);

}  // namespace quadriga

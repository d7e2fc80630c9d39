#pragma once

#include <optional>
#include <string>

#include "quadriga/formats/column_survey.h"
#include "quadriga/formats/tagged_text.h"

namespace quadriga {

// Columns from 0.
struct ColumnChoice {
  size_t words = 0;
  std::optional<size_t> tags;  // always present if the format requires tags
};

// The columns that the format names, or else those that the survey leaves no doubt about. Doubt is
// a UserError that names the flag; doubt about tags that are not required means no tags.
ColumnChoice choose_columns(const ColumnSurvey& survey, const TaggedFormat& format);

// "column 4 (upos)"
std::string describe_column(const ColumnSurvey& survey, size_t column);

}  // namespace quadriga

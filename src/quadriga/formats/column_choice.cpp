#include "quadriga/formats/column_choice.h"

#include <algorithm>
#include <vector>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga {
namespace {

using Columns = std::vector<size_t>;

// `train.conll:1: CAUSE; the columns are 1 "EU", 2 "NNP", 3 "B-ORG"`
[[noreturn]] void refuse(const ColumnSurvey& survey, const std::string& cause,
                         const std::string& remedy) {
  std::vector<std::string> shown;
  for (size_t i = 0; i < survey.first_row.size(); ++i) {
    const std::string name = i < survey.names.size() ? cat(" (", survey.names[i], ")") : "";
    shown.push_back(cat(i + 1, name, " ", quote(survey.first_row[i])));
  }
  constexpr size_t kMostShown = 12;
  throw UserError(cat(locate(survey.path, survey.first_line), ": ", cause, "; this row has ",
                      join_some(shown, kMostShown)),
                  remedy);
}

template <class Predicate>
Columns columns_where(const ColumnSurvey& survey, Predicate predicate) {
  Columns found;
  for (size_t i = 0; i < survey.columns.size(); ++i) {
    if (predicate(i)) found.push_back(i);
  }
  return found;
}

std::optional<size_t> find_column(const ColumnSurvey& survey, const std::string& name) {
  std::optional<size_t> column = find_name(survey.names, name);
  if (const auto number = parse_integer(name); number && *number > 0) column = *number - 1;
  return column && *column < survey.columns.size() ? column : std::nullopt;
}

[[noreturn]] void refuse_name(const ColumnSurvey& survey, const char* flag,
                              const std::string& name) {
  refuse(survey, cat(flag, " is ", quote(name), ", but there is no such column"),
         "Give a column's number, from 1, or its name in the header row.");
}

size_t infer_words(const ColumnSurvey& survey, std::optional<size_t> tags) {
  const char* remedy = "Name the column of words with --text_column_name.";
  const Columns named = usual_word_fields(survey.names);
  if (named.size() == 1 && named[0] < survey.columns.size()) return named[0];

  const Columns texts = columns_where(survey, [&](size_t i) {
    return i != tags && survey.most(survey.columns[i].filled) && !survey.holds_numbers(i) &&
           !survey.holds_span_tags(i) && !survey.holds_constants(i);
  });
  // Words that are all numbers or all alike leave no candidate, or only the tags beside them.
  if (texts.empty() && survey.width <= 2) return tags == 0 ? 1 : 0;
  if (texts.empty() || named.size() > 1)
    refuse(survey, "cannot tell which column has the words", remedy);

  // Tags or ids may come first, and are far less varied than words.
  const auto variety = [&](size_t i) { return survey.columns[i].values.size(); };
  const size_t richest = *std::ranges::max_element(texts, {}, variety);
  constexpr size_t kTelling = 20;
  if (variety(richest) >= kTelling && variety(richest) > 2 * variety(texts[0])) {
    refuse(survey, cat("the words may be in column ", texts[0] + 1, " or ", richest + 1), remedy);
  }
  return texts[0];
}

// The likeliest columns for the tags.
Columns tag_candidates(const ColumnSurvey& survey, size_t words) {
  const auto usable = [&](size_t i) {
    return i != words && i < survey.columns.size() && survey.columns[i].filled > 0;
  };
  Columns named = usual_tag_fields(survey.names);
  const bool has_tag_name = !named.empty();
  std::erase_if(named, [&](size_t i) { return !usable(i); });

  Columns spans =
      columns_where(survey, [&](size_t i) { return usable(i) && survey.holds_span_tags(i); });
  // CoNLL-2003 has syntactic chunks beside its entities.
  Columns entities = spans;
  std::erase_if(entities, [&](size_t i) {
    const ColumnProfile& column = survey.columns[i];
    return 2 * column.chunk_tags > column.span_tags - column.outside;
  });

  // Beside a column of entities, one named `pos` is a feature, not the target.
  const bool named_spans = named.size() == 1 && survey.holds_span_tags(named[0]);
  if (has_tag_name && (named_spans || spans.empty())) return named;
  if (!entities.empty()) return entities;
  if (!spans.empty()) return spans;
  return columns_where(survey, [&](size_t i) { return i > words && usable(i); });
}

void check_words(const ColumnSurvey& survey, size_t words) {
  const ColumnProfile& column = survey.columns[words];
  if (survey.most(column.joined)) {
    refuse(survey, "expected tabs or spaces between columns, found commas, semicolons or bars",
           "CSV is not read for tagging. Save the file with tabs, or as JSON Lines.");
  }
  if (survey.most(column.phrases)) {
    refuse(survey, cat("expected one word a row, found sentences in column ", words + 1),
           "Write one word a row, or name the column of words with --text_column_name. To predict "
           "on one sentence a line, give --file_format text.");
  }
}

// A header with names that we do not know would otherwise become a word and a new label.
void check_first_row(const ColumnSurvey& survey, size_t tags) {
  const ColumnProfile& column = survey.columns[tags];
  if (!survey.header.empty() || tags >= survey.first_row.size()) return;
  const std::string& cell = survey.first_row[tags];
  if (!is_span_tag(cell) && column.span_tags == survey.rows - 1 &&
      column.span_tags > column.outside) {
    refuse(survey, cat("expected a tag such as O or B-PER, found ", quote(cell)),
           cat("Correct the row. If it is a header, give --label_column_name ", quote(cell), "."));
  }
}

}  // namespace

ColumnChoice choose_columns(const ColumnSurvey& survey, const TaggedFormat& format) {
  if (std::ranges::any_of(survey.columns, [&](const ColumnProfile& column) {
        return survey.most(column.quoted);
      })) {
    refuse(survey, "expected bare words and tags, found cells in quotes",
           "Quotes in a column file are text. Save the file without quoting.");
  }
  ColumnChoice choice{.tags = find_column(survey, format.label_column)};
  if (!choice.tags && !format.label_column.empty() && format.tags_required) {
    refuse_name(survey, "--label_column_name", format.label_column);
  }
  if (format.text_column.empty()) {
    choice.words = infer_words(survey, choice.tags);
  } else if (const auto column = find_column(survey, format.text_column)) {
    choice.words = *column;
  } else {
    refuse_name(survey, "--text_column_name", format.text_column);
  }
  if (choice.words == choice.tags || choice.words >= survey.columns.size()) {
    refuse(survey, "the words and the tags cannot share a column",
           "Give --text_column_name and --label_column_name different columns.");
  }
  check_words(survey, choice.words);

  if (format.label_column.empty()) {
    const Columns candidates = tag_candidates(survey, choice.words);
    if (candidates.size() == 1) choice.tags = candidates[0];
    if (candidates.size() > 1 && format.tags_required) {
      std::vector<std::string> numbers;
      for (const size_t column : candidates) numbers.push_back(std::to_string(column + 1));
      refuse(survey, cat("the tags may be in any of columns ", join_some(numbers)),
             "Name the column of tags with --label_column_name.");
    }
  }
  if (choice.tags && survey.columns[*choice.tags].filled == 0) choice.tags.reset();
  if (choice.tags) {
    check_first_row(survey, *choice.tags);
  } else if (format.tags_required) {
    refuse(survey, "found no column of tags",
           "Put each word's tag after it, with a tab or space between, or name the column with "
           "--label_column_name.");
  }
  return choice;
}

std::string describe_column(const ColumnSurvey& survey, size_t column) {
  return cat("column ", column + 1,
             column < survey.names.size() ? cat(" (", survey.names[column], ")") : "");
}

}  // namespace quadriga

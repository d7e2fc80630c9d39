#include "quadriga/formats/column_survey.h"

#include <algorithm>
#include <map>

#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga {
namespace {

const std::vector<std::string>& conllu_names() {
  static const std::vector<std::string> names = {"id",    "form", "lemma",  "upos", "xpos",
                                                 "feats", "head", "deprel", "deps", "misc"};
  return names;
}

// The names that a CoNLL-U Plus comment declares, if this is that comment.
std::vector<std::string> declared_names(const ColumnRow& row) {
  std::vector<std::string_view> parts;
  split_cells(row.text, Separator::kSpaces, parts);
  if (parts.size() < 4 || parts[1] != "global.columns" || parts[2] != "=") return {};
  return {parts.begin() + 3, parts.end()};
}

// One known name is not enough, since `word NOUN` is an ordinary row.
bool is_header(const std::vector<std::string>& cells, const TaggedFormat& format) {
  const auto has = [&](const std::string& name) {
    return !name.empty() && !parse_integer(name) && find_name(cells, name);
  };
  if (std::ranges::any_of(cells, is_span_tag)) return false;
  if (has(format.text_column) || has(format.label_column)) return true;
  return !usual_word_fields(cells).empty() && (!usual_tag_fields(cells).empty() || has("id"));
}

void count_cell(std::string_view cell, ColumnProfile& column) {
  if (cell.empty()) return;
  if (column.values.size() < ColumnProfile::kMostValues && !column.values.contains(cell)) {
    column.values.emplace(cell);
  }
  if (cell == "_" || cell == "-") return;
  ++column.filled;
  if (is_span_tag(cell)) {
    ++column.span_tags;
    if (cell.size() == 1) ++column.outside;
    if (cell.ends_with("-NP") || cell.ends_with("-VP") || cell.ends_with("-PP"))
      ++column.chunk_tags;
  } else if (parse_integer(cell)) {
    ++column.integers;
  } else if (is_compound_index(cell)) {
    ++column.compounds;
  } else {
    if (std::ranges::count(cell, ' ') >= 4) ++column.phrases;
    if (cell.size() > 2 && cell.starts_with('"') && cell.ends_with('"')) ++column.quoted;
    const size_t mark = cell.find_last_of(",;|");
    if (mark != std::string_view::npos && is_span_tag(cell.substr(mark + 1))) ++column.joined;
  }
}

}  // namespace

bool is_span_tag(std::string_view cell) {
  return cell == "O" || (cell.size() > 2 && (cell[1] == '-' || cell[1] == '_') &&
                         std::string_view("BIESLUMbi").contains(cell[0]));
}

bool is_compound_index(std::string_view cell) {
  const size_t mark = cell.find_first_of("-.");
  return mark != std::string_view::npos && parse_integer(cell.substr(0, mark)) &&
         parse_integer(cell.substr(mark + 1));
}

ColumnSurvey::ColumnSurvey(const Input& input, const TaggedFormat& format)
    : path(input.path()), separator(find_separator(input)) {
  std::map<size_t, int64_t> widths;
  std::vector<std::string> previous;  // the sentence's previous row
  ColumnReader reader(input.preview(), separator);
  while (const ColumnRow* row = reader.next()) {
    if (row->after_blank || row->is_document_marker()) previous.clear();
    if (row->is_document_marker()) continue;
    if (row->starts_with_hash() && (row->cells.size() != 2 || !is_span_tag(row->cells[1]))) {
      if (rows == 0 && names.empty()) names = declared_names(*row);
      continue;
    }
    if (rows == 0) {
      first_line = row->line;
      first_row.assign(row->cells.begin(), row->cells.end());
      if (header.empty() && is_header(first_row, format)) names = header = first_row;
    }
    if (std::ranges::equal(row->cells, header)) continue;

    ++rows;
    ++widths[row->cells.size()];
    bytes += std::ssize(row->text);
    if (previous.empty()) ++sentences;
    const size_t count = std::min(row->cells.size(), kMostColumns);
    if (columns.size() < count) columns.resize(count);
    previous.resize(count);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view cell = row->cells[i];
      count_cell(cell, columns[i]);
      if (cell.empty() || cell == previous[i]) ++columns[i].repeats;
      previous[i] = cell;
    }
  }
  for (const auto& [cells, count] : widths) {
    if (count < rows_of_width) continue;  // a tie goes to the wider: tags get lost, not added
    width = cells;
    rows_of_width = count;
  }
  if (names.empty() && width == conllu_names().size() && holds_numbers(0)) names = conllu_names();
}

}  // namespace quadriga

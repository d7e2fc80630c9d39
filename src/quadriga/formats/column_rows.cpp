#include "quadriga/formats/column_rows.h"

#include <algorithm>

#include "quadriga/formats/fields.h"
#include "quadriga/formats/words.h"

namespace quadriga {

Separator find_separator(const Input& input) {
  int64_t with_tab = 0;
  int64_t without_tab = 0;
  LineReader lines(input.preview());
  while (const auto line = lines.next()) {
    const std::string_view text = trim(*line);
    if (is_blank(text) || text.starts_with('#') || text.starts_with("-DOCSTART-")) continue;
    ++(text.contains('\t') ? with_tab : without_tab);
  }
  return with_tab > 0 && with_tab >= without_tab ? Separator::kTabs : Separator::kSpaces;
}

void split_cells(std::string_view line, Separator separator, std::vector<std::string_view>& cells) {
  const bool spaces = separator == Separator::kSpaces;
  const auto ends_cell = [spaces](char c) { return c == '\t' || (spaces && c == ' '); };
  cells.clear();
  while (!line.empty()) {
    const size_t length = std::ranges::find_if(line, ends_cell) - line.begin();
    const std::string_view cell = trim(line.substr(0, length));
    if (!cell.empty() || !spaces) cells.push_back(cell);
    line.remove_prefix(std::min(length + 1, line.size()));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

const ColumnRow* ColumnReader::next() {
  row_.after_blank = false;
  while (const auto line = lines_.next()) {
    if (is_blank(*line)) {
      row_.after_blank = true;
      continue;
    }
    row_.line = lines_.number();
    row_.text = trim(*line);
    split_cells(*line, separator_, row_.cells);
    return &row_;
  }
  return nullptr;
}

}  // namespace quadriga

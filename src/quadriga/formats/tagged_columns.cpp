#include <algorithm>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/column_choice.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/tagged_readers.h"

namespace quadriga {
namespace {

// Gathers rows into sentences.
class SentenceBuilder {
 public:
  SentenceBuilder(const ColumnSurvey& survey, const ColumnChoice& choice)
      : survey_(survey),
        choice_(choice),
        indexed_(choice.words > 0 && choice.tags != 0 && survey.holds_numbers(0) &&
                 survey.columns[0].integers > survey.columns[0].compounds) {
    // With no blank lines in the file, only a column before the words can divide it.
    for (size_t i = 0; survey.sentences == 1 && i < choice.words; ++i) {
      if (i == choice.tags || survey.columns[i].filled == 0) continue;
      if (survey.holds_constants(i)) sentence_ids_.push_back(i);
      if (!survey.holds_constants(i) && survey.holds_numbers(i)) word_index_ = i;
    }
    last_ids_.resize(sentence_ids_.size());
  }

  void add(const Row& row) {
    if (row.after_blank || row.is_document_marker()) in_sentence_ = false;
    if (const char* reason = reason_to_skip(row)) {
      ++reading_.skipped[reason];
      return;
    }
    check(row);
    if (numbering_restarts(row) || !in_sentence_) reading_.sentences.push_back({.line = row.line});
    in_sentence_ = true;
    Sentence& sentence = reading_.sentences.back();
    sentence.words.emplace_back(row.cell(choice_.words));
    if (choice_.tags) sentence.tags.emplace_back(row.cell(*choice_.tags));
  }

  TaggedReading finish() && { return std::move(reading_); }

 private:
  const char* reason_to_skip(const Row& row) const {
    if (row.is_document_marker()) return "document marker";
    if (std::ranges::equal(row.cells, survey_.header)) return "header row";
    if (row.starts_with_hash() && is_comment(row)) return "comment";
    if (indexed_ && is_compound_index(row.cell(0))) {
      return row.cell(0).find('-') == std::string_view::npos ? "empty node" : "multiword token";
    }
    // Some tokenizers write a row for a space. Without a word, it can be dropped only if it is O.
    if (row.cell(choice_.words).empty() && choice_.tags && row.cell(*choice_.tags) == "O") {
      return "blank word";
    }
    return nullptr;
  }

  // Tells `# a note` from the words of `#tea O` and `# SYM`.
  bool is_comment(const Row& row) const {
    if (choice_.words > 0) return choice_.tags != 0 || row.cells.size() != survey_.width;
    const std::string_view first = row.cell(0);
    if (first.starts_with("# ")) return true;
    const bool spaced = first.find(' ') != std::string_view::npos;
    if (row.cells.size() == 1) return survey_.width > 1 && (!in_sentence_ || spaced);
    if (survey_.separator == Separator::tabs) return false;
    if (row.cells.size() != survey_.width) return first == "#" || !in_sentence_;

    const size_t last = std::min(survey_.width, survey_.columns.size()) - 1;
    const size_t column = choice_.tags.value_or(last);
    const std::string_view tag = row.cell(column);
    if (is_span_tag(tag) || survey_.columns[column].values.contains(tag)) return false;
    if (in_sentence_ && first != "#") return false;
    return survey_.holds_span_tags(column) ||
           std::ranges::any_of(tag, [](char c) { return c >= 'a' && c <= 'z'; });
  }

  void check(const Row& row) const {
    const bool has_word = !row.cell(choice_.words).empty();
    const std::string_view tag = choice_.tags ? row.cell(*choice_.tags) : "";
    const bool complete = has_word && (!choice_.tags || !tag.empty());
    if (complete && (row.cells.size() == survey_.width || has_optional_cells(tag))) return;

    const std::string found =
        cat(counted(std::ssize(row.cells), "column"), " (", quote(row.text), ")");
    const bool tabs = survey_.separator == Separator::tabs;
    const std::string others =
        cat(survey_.rows_of_width + 1 >= survey_.rows ? "Every other row has " : "Most rows have ",
            survey_.width,
            survey_.width == 1 ? ""
            : tabs             ? ", with tabs between"
                               : ", with spaces between",
            ". ");
    const std::string where = locate(survey_.path, row.line);
    if (!complete) {
      throw UserError(
          cat(where, ": expected a word", choice_.tags ? " and a tag" : "", ", found ", found),
          cat(others, "Add the ", has_word ? "tag" : "word", ", or remove the row."));
    }
    throw UserError(
        cat(where, ": expected ", counted(static_cast<int64_t>(survey_.width), "column"),
            ", found ", found),
        cat(others,
            tabs ? "Correct the row."
                 : "Correct the row; a word with a space in it needs tabs between the columns."));
  }

  // Whether a row of unusual width only differs after the columns that matter. With spaces between
  // columns, a word that holds a space would look the same.
  bool has_optional_cells(std::string_view tag) const {
    if (survey_.separator != Separator::tabs) return false;
    if (!choice_.tags || !survey_.names.empty()) return true;
    return is_span_tag(tag) ||
           (!survey_.holds_span_tags(*choice_.tags) && *choice_.tags + 1 < survey_.width);
  }

  bool numbering_restarts(const Row& row) {
    bool restarts = false;
    for (size_t i = 0; i < sentence_ids_.size(); ++i) {
      const std::string_view id = row.cell(sentence_ids_[i]);
      if (id.empty() || id == last_ids_[i]) continue;
      last_ids_[i] = id;
      restarts = true;
    }
    if (const auto index = word_index_ ? parse_integer(row.cell(*word_index_)) : std::nullopt) {
      restarts = restarts || *index <= last_index_;
      last_index_ = *index;
    }
    return restarts;
  }

  const ColumnSurvey& survey_;
  ColumnChoice choice_;
  bool indexed_;  // the first column numbers the words, as in CoNLL-U
  std::vector<size_t> sentence_ids_;
  std::optional<size_t> word_index_;

  TaggedReading reading_;
  bool in_sentence_ = false;
  std::vector<std::string> last_ids_;
  int64_t last_index_ = 0;
};

}  // namespace

TaggedReading read_tagged_columns(const ColumnSurvey& survey, const TaggedFormat& format) {
  if (survey.rows == 0) return {};
  const auto has_cr = [](const std::string& cell) { return cell.find('\r') != std::string::npos; };
  if (survey.rows == 1 && std::ranges::any_of(survey.first_row, has_cr)) {
    throw UserError(cat(locate(survey.path, survey.first_line),
                        ": expected LF or CRLF at the end of each row, found CR alone"),
                    "Save the file with Unix or Windows line ends.");
  }
  const ColumnChoice choice = choose_columns(survey, format);
  SentenceBuilder builder(survey, choice);
  RowReader rows(survey.path, survey.separator);
  while (const Row* row = rows.next()) builder.add(*row);

  TaggedReading reading = std::move(builder).finish();
  reading.source =
      cat("words from ", describe_column(survey, choice.words), ", ",
          choice.tags ? "tags from " + describe_column(survey, *choice.tags) : "no tags");
  return reading;
}

}  // namespace quadriga

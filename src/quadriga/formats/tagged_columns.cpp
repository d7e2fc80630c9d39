#include <algorithm>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/column_choice.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/tagged_readers.h"

namespace quadriga {
namespace {

// Without a limit, a stream that lacks blank lines would be held whole.
constexpr size_t kMostWords = 1 << 20;

// Gathers rows into sentences.
class ColumnParser final : public SentenceParser {
 public:
  ColumnParser(const Input& input, const ColumnSurvey& survey, const ColumnChoice& choice)
      : rows_(input, survey.separator),
        survey_(survey),
        choice_(choice),
        indexed_(choice.words > 0 && choice.tags != 0 && survey.holds_numbers(0) &&
                 survey.columns[0].integers >= survey.columns[0].compounds) {
    // With no blank lines in the file, only a column before the words can divide it.
    for (size_t i = 0; survey.sentences == 1 && i < choice.words; ++i) {
      if (i == choice.tags || survey.columns[i].filled == 0) continue;
      if (survey.holds_constants(i)) sentence_ids_.push_back(i);
      if (!survey.holds_constants(i) && survey.holds_numbers(i)) word_index_ = i;
    }
    last_ids_.resize(sentence_ids_.size());
  }

  std::optional<Sentence> next() override {
    while (const ColumnRow* row = rows_.next()) {
      if (std::optional<Sentence> finished = add(*row)) return finished;
    }
    return std::exchange(open_, std::nullopt);
  }

  std::string source() const override {
    return cat("words from ", describe_column(survey_, choice_.words), ", ",
               choice_.tags ? "tags from " + describe_column(survey_, *choice_.tags) : "no tags");
  }

 private:
  // Returns the sentence before, if `row` starts another.
  std::optional<Sentence> add(const ColumnRow& row) {
    if (row.after_blank || row.is_document_marker()) in_sentence_ = false;
    if (const char* reason = reason_to_skip(row)) {
      ++skipped[reason];
      return std::nullopt;
    }
    check(row);
    std::optional<Sentence> finished;
    if (numbering_restarts(row) || !in_sentence_) {
      finished = std::exchange(open_, Sentence{.line = row.line});
    }
    in_sentence_ = true;
    if (open_->words.size() == kMostWords) {
      throw UserError(cat(locate(survey_.path, open_->line),
                          ": the sentence that starts here has over ", counted(kMostWords, "word")),
                      "Split it: a blank line ends a sentence.");
    }
    open_->words.emplace_back(row.cell(choice_.words));
    if (choice_.tags) open_->tags.emplace_back(row.cell(*choice_.tags));
    return finished;
  }

  const char* reason_to_skip(const ColumnRow& row) const {
    if (row.is_document_marker()) return "document marker";
    if (std::ranges::equal(row.cells, survey_.header)) return "header row";
    if (row.starts_with_hash() && is_comment(row)) return "comment";
    if (indexed_ && is_compound_index(row.cell(0))) {
      return row.cell(0).contains('-') ? "multiword token" : "empty node";
    }
    // Some tokenizers write a row for a space. Without a word, it can be dropped only if it is O.
    if (row.cell(choice_.words).empty() && choice_.tags && row.cell(*choice_.tags) == "O") {
      return "blank word";
    }
    return nullptr;
  }

  // Tells `# a note` from the words of `#tea O` and `# SYM`.
  bool is_comment(const ColumnRow& row) const {
    // Past the first column, a word's hash cannot start the line. Only the tag # can.
    if (choice_.words > 0) {
      return choice_.tags != 0 || survey_.holds_span_tags(0) || row.cells.size() != survey_.width;
    }
    const std::string_view first = row.cell(0);
    if (first.starts_with("# ")) return true;
    const bool spaced = first.contains(' ');
    // In a file of wider rows, a lone #tea inside a sentence is a word that has lost its tag.
    if (row.cells.size() == 1) return survey_.width > 1 && (!in_sentence_ || spaced);
    const bool tabs = survey_.separator == Separator::kTabs;
    if (!tabs && row.cells.size() != survey_.width) return first == "#" || !in_sentence_;

    // It has the shape of a row, so what stands in the tag's place decides.
    const size_t column =
        choice_.tags.value_or(std::min(survey_.width, survey_.columns.size()) - 1);
    const std::string_view tag = row.cell(column);
    if (is_span_tag(tag) || survey_.columns[column].values.contains(tag)) return false;
    const bool like_prose = std::ranges::any_of(tag, [](char c) { return c >= 'a' && c <= 'z'; });
    if (survey_.holds_span_tags(column)) return like_prose || first == "#";
    return !tabs && like_prose && (first == "#" || !in_sentence_);
  }

  void check(const ColumnRow& row) const {
    const bool has_word = !row.cell(choice_.words).empty();
    if (!has_word || (choice_.tags && row.cell(*choice_.tags).empty())) {
      refuse(row, choice_.tags ? "a word and a tag" : "a word",
             has_word ? "Add the tag, or remove the row." : "Add the word, or remove the row.");
    }
    if (row.cells.size() != survey_.width && !differs_only_after_tag(row)) {
      refuse(row, counted(static_cast<int64_t>(survey_.width), "column"),
             survey_.separator == Separator::kTabs
                 ? "Correct the row."
                 : "Correct the row. A word can hold a space only if tabs divide the columns.");
    }
  }

  // Whether a row of unusual width has its word and tag in the usual places. With spaces between
  // columns there is no telling, since a word that holds a space shifts the rest.
  bool differs_only_after_tag(const ColumnRow& row) const {
    if (survey_.separator != Separator::kTabs) return false;
    if (!choice_.tags) return true;
    const size_t tags = *choice_.tags;
    if (survey_.holds_span_tags(tags)) return is_span_tag(row.cell(tags));
    return tags + 1 < std::max(survey_.width, survey_.names.size());
  }

  [[noreturn]] void refuse(const ColumnRow& row, std::string_view expected,
                           const char* remedy) const {
    const bool alone =
        row.cells.size() != survey_.width && survey_.rows_of_width + 1 >= survey_.rows;
    const bool lacks_tabs =
        survey_.separator == Separator::kTabs && row.cells.size() == 1 && row.text.contains(' ');
    throw UserError(cat(locate(survey_.path, row.line), ": expected ", expected, ", found ",
                        counted(std::ssize(row.cells), "column"), " (", quote(row.text), ")"),
                    cat(alone ? "Every other row has " : "Most rows have ", survey_.width,
                        lacks_tabs ? ", divided by tabs. " : ". ", remedy));
  }

  bool numbering_restarts(const ColumnRow& row) {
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

  ColumnReader rows_;
  ColumnSurvey survey_;
  ColumnChoice choice_;
  bool indexed_;  // the first column numbers the words, as in CoNLL-U
  std::vector<size_t> sentence_ids_;
  std::optional<size_t> word_index_;

  std::optional<Sentence> open_;
  bool in_sentence_ = false;
  std::vector<std::string> last_ids_;
  int64_t last_index_ = 0;
};

}  // namespace

std::unique_ptr<SentenceParser> parse_tagged_columns(const Input& input, ColumnSurvey survey,
                                                     const TaggedFormat& format) {
  if (survey.rows == 0) refuse_empty(survey.path);
  const auto has_cr = [](const std::string& cell) { return cell.contains('\r'); };
  if (std::ranges::any_of(survey.first_row, has_cr)) {
    throw UserError(cat(locate(survey.path, survey.first_line),
                        ": expected LF or CRLF at the end of each row, found CR alone"),
                    "Save the file with Unix or Windows line ends.");
  }
  const ColumnChoice choice = choose_columns(survey, format);
  if (choice.tags) {
    survey.columns[*choice.tags].values.insert(format.known_tags.begin(), format.known_tags.end());
  }
  return std::make_unique<ColumnParser>(input, survey, choice);
}

}  // namespace quadriga

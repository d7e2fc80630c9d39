#include "quadriga/formats/tagged_text.h"

#include <algorithm>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/json_reader.h"
#include "quadriga/formats/tagged_readers.h"
#include "quadriga/formats/words.h"

namespace quadriga {
namespace {

enum class Look : uint8_t { kColumns, kText, kUnclear };

Look look_of(const ColumnSurvey& survey) {
  if (survey.rows == 0) return Look::kText;
  if (survey.separator == Separator::kTabs) return Look::kColumns;
  // A lone line that starts with O may be verse.
  for (size_t i = survey.rows == 1 ? 1 : 0; i < survey.columns.size(); ++i) {
    if (survey.holds_span_tags(i)) return Look::kColumns;
  }
  // Sentences differ in length, and rows do not.
  if (survey.rows == 1 || 5 * survey.rows_of_width < 4 * survey.rows) return Look::kText;
  if (survey.width == 1) {
    // Long lines without spaces are sentences of a script that has none.
    constexpr int64_t kLongestMeanWord = 15;  // bytes
    const bool short_lines = survey.bytes <= kLongestMeanWord * survey.rows;
    const bool grouped = survey.sentences > 1 && survey.rows >= 2 * survey.sentences;
    return short_lines && grouped ? Look::kColumns : Look::kUnclear;
  }
  constexpr size_t kWidestUnindexed = 4;
  return survey.width > kWidestUnindexed && !survey.holds_numbers(0) ? Look::kText : Look::kUnclear;
}

class TextParser final : public SentenceParser {
 public:
  explicit TextParser(const Input& input) : lines_(input) {}

  std::optional<Sentence> next() override {
    const auto line = lines_.next();
    if (!line) return std::nullopt;
    return Sentence{.words = split_words(*line), .line = lines_.number()};
  }
  std::string source() const override { return "plain text, one sentence a line"; }

 private:
  LineReader lines_;
};

std::unique_ptr<SentenceParser> parse_plain_text(const Input& input, const TaggedFormat& format) {
  if (!format.tags_required) return std::make_unique<TextParser>(input);
  throw UserError(cat(input.path().string(), ": expected words with tags, found plain text"),
                  "Only predict reads plain text. Write one word and its tag a row, or JSON "
                  "Lines. If the file has such rows, give --file_format columns.");
}

std::unique_ptr<SentenceParser> parse_any_format(const Input& input, const TaggedFormat& format) {
  const fs::path& path = input.path();
  if (has_extension(path, {".csv", ".xlsx", ".xls", ".ods"})) {
    throw UserError(
        cat(path.string(), ": ", path.extension().string(), " files are not read for tagging"),
        "Save it as .tsv, with one word a row and an empty row after each sentence, or "
        "as JSON Lines. If it already is, give --file_format columns or jsonl.");
  }
  if (has_json_extension(path) || starts_like_json(input)) {
    return parse_tagged_json(input, format);
  }
  const ColumnSurvey survey(input, format);
  const Look look = look_of(survey);
  // Where tags are required, short ragged lines are likelier to be faulty rows than prose.
  const bool may_be_tagged =
      look != Look::kText || survey.columns.size() <= 3 || !format.label_column.empty();
  if (look == Look::kColumns || (format.tags_required && may_be_tagged) ||
      has_extension(path, {".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes", ".tsv"})) {
    return parse_tagged_columns(input, survey, format);
  }
  if (look == Look::kText) return parse_plain_text(input, format);
  throw UserError(cat(locate(path, survey.first_line), ": cannot tell whether a line such as ",
                      quote(join(survey.first_row, " ")), " is a sentence or the row of one word"),
                  "Give --file_format text for one sentence a line, or --file_format columns for "
                  "one word a line.");
}

std::unique_ptr<SentenceParser> parser_for(const Input& input, const TaggedFormat& format) {
  const std::string& name = format.file_format;
  if (name == "jsonl" || input.is_converted()) return parse_tagged_json(input, format);
  if (name == "auto") return parse_any_format(input, format);
  if (name == "columns") return parse_tagged_columns(input, ColumnSurvey(input, format), format);
  if (name == "text") return parse_plain_text(input, format);
  throw UserError(cat("unknown --file_format ", quote(name)),
                  cat("Use one of ", join(tagged_file_formats()), "."));
}

// An integer tag is a position in `labels`, unless labels are themselves integers: then it is one.
void name_integer_tags(const fs::path& path, const std::vector<std::string>& labels,
                       Sentence& sentence) {
  for (size_t i = 0; i < sentence.tags.size(); ++i) {
    std::string& tag = sentence.tags[i];
    const auto number = parse_integer(tag);
    if (!number) continue;
    const bool literal = std::ranges::any_of(
        labels, [](const std::string& label) { return parse_integer(label).has_value(); });
    if (literal && find_name(labels, tag)) continue;
    if (literal || *number < 0 || *number >= std::ssize(labels)) {
      throw UserError(
          cat(locate(path, sentence.line), ": in the sentence that starts here, the tag of ",
              quote(sentence.words[i]), " is the number ", tag, ", which has no name",
              labels.empty() ? "" : cat(" among --labels ", join_some(labels))),
          "Give the names of 0, 1, 2, ... in order with --labels, or write the tag's name.");
    }
    tag = labels[*number];
  }
}

}  // namespace

const std::vector<std::string>& tagged_file_formats() {
  static const std::vector<std::string> names = {"auto", "columns", "jsonl", "text"};
  return names;
}

void refuse_empty(const fs::path& path) {
  throw UserError(cat(path.string(), ": expected sentences, found no words"),
                  "The file is empty, or has only comments, a header or empty records. Check "
                  "that it is the right one.");
}

TaggedReader::TaggedReader(const Input& input, TaggedFormat format)
    : path_(input.path()), format_(std::move(format)), parser_(parser_for(input, format_)) {}

TaggedReader::~TaggedReader() = default;

std::optional<Sentence> TaggedReader::next() {
  std::optional<Sentence> sentence = parser_->next();
  if (!sentence && words_ == 0) refuse_empty(path_);
  if (!sentence) return std::nullopt;
  name_integer_tags(path_, format_.labels, *sentence);
  ++sentences_;
  words_ += std::ssize(sentence->words);
  if (sentence->words.empty()) ++empty_;
  return sentence;
}

std::vector<Sentence> TaggedReader::take(size_t most) {
  std::vector<Sentence> sentences;
  while (sentences.size() < most) {
    std::optional<Sentence> sentence = next();
    if (!sentence) break;
    sentences.push_back(std::move(*sentence));
  }
  return sentences;
}

std::string TaggedReader::account() const {
  return cat(path_.string(), ": ", counted(sentences_, "sentence"),
             empty_ == 0 ? "" : cat(" (", empty_, " empty)"), ", ", counted(words_, "word"), "; ",
             parser_->source(), describe_skipped(parser_->skipped));
}

}  // namespace quadriga

#include "quadriga/formats/tagged_text.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/json_reader.h"
#include "quadriga/formats/tagged_readers.h"
#include "quadriga/formats/words.h"

namespace quadriga {
namespace {

enum class Look : uint8_t { kColumns, kText, kUnclear };

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, lower_case(path.extension().string())) > 0;
}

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

TaggedReading read_plain_text(const fs::path& path, const TaggedFormat& format) {
  if (format.tags_required) {
    throw UserError(cat(path.string(), ": expected words with tags, found plain text"),
                    "Only predict reads plain text. Write one word and its tag a row, or JSON "
                    "Lines. If the file has such rows, give --file_format columns.");
  }
  TaggedReading reading{.source = "plain text, one sentence a line"};
  LineReader lines(path);
  while (const auto line = lines.next()) {
    reading.sentences.push_back({.words = split_words(*line), .line = lines.number()});
  }
  return reading;
}

TaggedReading read_any_format(const fs::path& path, const TaggedFormat& format) {
  if (has_extension(path, {".csv", ".xlsx", ".xls", ".ods", ".parquet"})) {
    throw UserError(
        cat(path.string(), ": ", path.extension().string(), " files are not read for tagging"),
        "Save it as .tsv, with one word a row and an empty row after each sentence, or "
        "as JSON Lines. If it already is, give --file_format columns or jsonl.");
  }
  if (has_extension(path, {".json", ".jsonl", ".ndjson"}) || starts_like_json(path)) {
    return read_tagged_json(path, format);
  }
  const ColumnSurvey survey(path, format);
  const Look look = look_of(survey);
  // Where tags are required, short ragged lines are likelier to be faulty rows than prose.
  const bool may_be_tagged =
      look != Look::kText || survey.columns.size() <= 3 || !format.label_column.empty();
  if (look == Look::kColumns || (format.tags_required && may_be_tagged) ||
      has_extension(path, {".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes", ".tsv"})) {
    return read_tagged_columns(survey, format);
  }
  if (look == Look::kText) return read_plain_text(path, format);
  throw UserError(cat(locate(path, survey.first_line), ": cannot tell whether a line such as ",
                      quote(join(survey.first_row, " ")), " is a sentence or the row of one word"),
                  "Give --file_format text for one sentence a line, or --file_format columns for "
                  "one word a line.");
}

TaggedReading read_format(const fs::path& path, const TaggedFormat& format) {
  const std::string& name = format.file_format;
  if (name == "auto") return read_any_format(path, format);
  if (name == "columns") return read_tagged_columns(ColumnSurvey(path, format), format);
  if (name == "jsonl") return read_tagged_json(path, format);
  if (name == "text") return read_plain_text(path, format);
  throw UserError(cat("unknown --file_format ", quote(name)),
                  cat("Use one of ", join(tagged_file_formats()), "."));
}

// An integer tag is a position in `labels`, unless labels are themselves integers: then it is one.
void name_integer_tags(const fs::path& path, const std::vector<std::string>& labels,
                       std::vector<Sentence>& sentences) {
  const bool literal = std::ranges::any_of(
      labels, [](const std::string& label) { return parse_integer(label).has_value(); });
  for (Sentence& sentence : sentences) {
    for (size_t i = 0; i < sentence.tags.size(); ++i) {
      std::string& tag = sentence.tags[i];
      const auto number = parse_integer(tag);
      if (!number || (literal && find_name(labels, tag))) continue;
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
}

}  // namespace

const std::vector<std::string>& tagged_file_formats() {
  static const std::vector<std::string> names = {"auto", "columns", "jsonl", "text"};
  return names;
}

TaggedFile read_tagged_text(const fs::path& path, const TaggedFormat& format) {
  TaggedReading reading = read_format(path, format);
  name_integer_tags(path, format.labels, reading.sentences);

  int64_t words = 0;
  int64_t empty = 0;
  for (const Sentence& sentence : reading.sentences) {
    words += std::ssize(sentence.words);
    if (sentence.words.empty()) ++empty;
  }
  if (words == 0) {
    throw UserError(cat(path.string(), ": expected sentences, found no words"),
                    "The file is empty, or has only comments, a header or empty records. Check "
                    "that it is the right one.");
  }
  std::vector<std::string> skipped;
  skipped.reserve(reading.skipped.size());
  for (const auto& [reason, count] : reading.skipped) skipped.push_back(counted(count, reason));
  std::string account =
      cat(path.string(), ": ", counted(std::ssize(reading.sentences), "sentence"),
          empty == 0 ? "" : cat(" (", empty, " empty)"), ", ", counted(words, "word"), "; ",
          reading.source, skipped.empty() ? "" : "; skipped " + join(skipped));
  return {std::move(reading.sentences), std::move(account)};
}

}  // namespace quadriga

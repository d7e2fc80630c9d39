#include "quadriga/formats/rows.h"

#include <gmock/gmock.h>

#include <utility>

#include "tests/formats/sample_rows.h"

namespace quadriga {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

Json json_rows_of(const std::string& bytes, const Fields& fields = text_and_label()) {
  return rows_of(bytes, "a.jsonl", fields);
}

Json parallel_rows_of(const Input& source, const std::optional<Input>& target) {
  return all_rows(RowReader::parallel(source, target));
}

TEST(FieldChoice, GivenComesBeforeUsualAndUsualBeforeLeftover) {
  const std::string record = R"({"z": "1", "sentence": "2", "TEXT": "3", "label": 4})";
  Fields fields = text_and_label();
  EXPECT_EQ(json_rows_of(record, fields), R"([["3", 4]])"_json);
  fields[1].given = "text";
  EXPECT_EQ(json_rows_of(record, fields), R"([["2", "3"]])"_json);
  fields[0].given = "Text";
  EXPECT_THAT([&] { json_rows_of(record, fields); }, is_refused("--text and --label are both"));
  fields[0].given = "txet";
  EXPECT_THAT([&] { json_rows_of(record, fields); },
              is_refused("no column \"txet\"", "\"sentence\""));
}

TEST(FieldChoice, LeftoversGoInTheFilesOrderWithoutIds) {
  EXPECT_EQ(
      json_rows_of(R"({"question": "q", "id": 7, "answer": "a"} {"answer": "b", "question": "r"})"),
      R"([["q", "a"], ["r", "b"]])"_json);
  EXPECT_THAT([] { json_rows_of(R"({"a": "1", "b": "2", "c": "3"})"); },
              is_refused("a.jsonl:1", R"("a", "b", "c")", "--text and --label"));
  EXPECT_THAT([] { json_rows_of(R"({"text": "1"})"); }, is_refused("--label"));
}

TEST(FieldChoice, AnOptionalFieldMayBeMissing) {
  Fields fields = text_and_label();
  fields[1].required = false;
  const SampleFile file(R"({"query": "q"})", "a.jsonl");
  RowReader reader(file.path(), fields);
  EXPECT_THAT(reader.chosen(), ElementsAre("query", ""));
  EXPECT_EQ(all_rows(std::move(reader)), R"([["q", null]])"_json);

  for (const int unlabelled : {1, 2000}) {
    std::string bytes;
    for (int i = 0; i < unlabelled; ++i) bytes += "{\"text\": \"a\"}\n";
    const Json rows = json_rows_of(bytes + R"({"text": "b", "label": [1]})", fields);
    EXPECT_EQ(rows.front(), R"(["a", null])"_json);
    EXPECT_EQ(rows.back(), R"(["b", [1]])"_json);
  }
}

TEST(JsonRows, NestedKeysHaveDots) {
  const std::string bytes = R"([{"translation": {"en": "dog", "de": "Hund"}, "a.b": "c"}])";
  const SampleFile file(bytes, "pairs");
  EXPECT_THAT(column_names(file.path(), "auto"),
              ElementsAre("translation.en", "translation.de", "a.b"));
  EXPECT_EQ(json_rows_of(bytes, {{.given = "translation.de"}, {.usual = {"a.b"}}}),
            R"([["Hund", "c"]])"_json);
}

TEST(JsonRows, KeysInsideListsAreNoColumns) {
  const Input input =
      piped(R"({"z": [{"a": {"b": 1}}], "y": {"x": {"w": 1}, "v": {}}, "u": 2})", "-");
  EXPECT_THAT(column_names(input, "auto"), ElementsAre("z", "y.x.w", "y.v", "u"));
}

TEST(JsonRows, ATableByColumnsIsRefused) {
  EXPECT_THAT([] { json_rows_of(R"({"text": {"0": "a", "1": "b"}, "label": {"0": 1, "1": 0}})"); },
              is_refused("\"text.0\"", "orient"));
}

TEST(JsonRows, FaultyRecordsAreNamedByLine) {
  const std::string first = "{\"text\": \"a\", \"label\": 1}\n\n";
  EXPECT_THAT([&] { json_rows_of(first + R"({"text": 5, "label": 1})"); },
              is_refused(":3:", "the number"));
  EXPECT_THAT([&] { json_rows_of(first + R"({"text": "b"})"); }, is_refused(":3:", "\"label\""));
  EXPECT_THAT([&] { json_rows_of(first + R"({"text": null, "label": 1})"); },
              is_refused(":3:", "null"));
}

TEST(TextRows, BlankLinesAreKept) {
  EXPECT_EQ(rows_of("a, b\r\n\n c \n", "a.txt", {text_and_label()[0]}),
            R"([["a, b"], [""], [" c "]])"_json);
  EXPECT_THAT([] { rows_of("text,label\na,b\n", "a.txt"); }, is_refused("--file_format csv"));
}

TEST(TextRows, OldMacLineEndsAreRefused) {
  EXPECT_THAT([] { rows_of("a\rb\r", "a.txt", {text_and_label()[0]}); }, is_refused("only CR"));
  EXPECT_EQ(rows_of("a\rb\n", "a.txt", {text_and_label()[0]}), R"([["a\rb"]])"_json);
}

TEST(Rows, EmptyAndUndecodableFilesAreRefused) {
  for (const char* name : {"a.txt", "a.csv", "a.tsv", "a.jsonl"}) {
    const Fields text = {text_and_label()[0]};
    EXPECT_THAT([&] { rows_of("", name, text); }, is_refused("found none"));
    EXPECT_THAT([&] { rows_of("\ncaf\xE9\n", name, text); }, is_refused(":2:", "UTF-8"));
  }
}

TEST(Rows, FormatIsFoundByExtensionOrStart) {
  EXPECT_EQ(row_format_of(piped("{\"a\": 1}", "-"), "auto"), "jsonl");
  EXPECT_EQ(row_format_of(piped("{\"a\": 1}", "a.txt"), "auto"), "text");
  EXPECT_EQ(row_format_of(piped("a,b", "-"), "auto"), "text");
  EXPECT_EQ(row_format_of(piped("a,b", "a.CSV"), "auto"), "csv");
  EXPECT_EQ(row_format_of(piped("a,b", "a.csv"), "tsv"), "tsv");
  EXPECT_THAT([] { row_format_of(piped("", "a.xlsx"), "auto"); }, is_refused("CSV"));
  EXPECT_THAT([] { row_format_of(piped("", "-"), "columns"); }, is_refused("jsonl, csv"));
}

TEST(Rows, AccountSaysWhatWasTakenAndSkipped) {
  const SampleFile file("Report\n\nid;text;label\n1;\"a\nb\";x\n;;\nid;text;label\n2;c;y\n",
                        "a.csv");
  RowReader reader(file.path(), text_and_label());
  EXPECT_EQ(reader.next()->line, 4);
  EXPECT_EQ(reader.next()->line, 8);
  EXPECT_FALSE(reader.next());
  EXPECT_THAT(reader.account(),
              EndsWith(R"(a.csv: 2 rows; semicolon-separated; --text "text", --label "label"; )"
                       R"(not used: "id"; skipped 2 empty rows, 1 repeated header, 1 title row)"));
}

TEST(ParallelRows, OnlyLineFeedsEndALine) {
  const SampleFile source("a\u2028b\u0085c\rd\r\n\ne", "a.source");
  const SampleFile target("x\ny\nz\n", "a.target");
  EXPECT_EQ(parallel_rows_of(source.path(), target.path()),
            R"([["a\u2028b\u0085c\rd", "x"], ["", "y"], ["e", "z"]])"_json);
  EXPECT_EQ(parallel_rows_of(piped("a\n", "-"), std::nullopt), R"([["a", null]])"_json);
}

TEST(ParallelRows, UnequalLengthsAreRefusedWithBoth) {
  const SampleFile three("a\nb\nc\n", "a.source");
  const SampleFile five("a\nb\nc\nd\ne\n", "a.target");
  const auto refused = is_refused("has 3 lines", "has 5 lines");
  EXPECT_THAT([&] { RowReader::parallel(three.path(), five.path()); }, refused);
  EXPECT_THAT([&] { parallel_rows_of(Input::streamed(five.path()), three.path()); }, refused);
  EXPECT_THAT([&] { parallel_rows_of(piped("a\nb\nc", "-"), five.path()); }, refused);
}

}  // namespace
}  // namespace quadriga

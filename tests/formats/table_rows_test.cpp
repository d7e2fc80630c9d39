#include <gmock/gmock.h>

#include "tests/formats/sample_rows.h"

namespace quadriga {
namespace {

Json csv(const std::string& bytes, const Fields& fields = text_and_label()) {
  return rows_of(bytes, "a.csv", fields);
}

Json tsv(const std::string& rows) { return rows_of("text\tlabel\n" + rows, "a.tsv"); }

TEST(Csv, WaysOfSavingGiveOneResult) {
  for (const char* bytes : {
           "text,label\n\"a, b\",x\nc,y",
           "\xEF\xBB\xBFText ,LABEL \r\n\"a, b\",x \r\n\r\n  \r\nc,y\r\n,\r\n",
           "text,label\r\"a, b\",x\rc,y\r",
           "label;text\nx;a, b\ny;c\n",
           "text\tlabel\na, b\tx\nc\ty\n",
           "sep=|\r\ntext|label\r\na, b|x\r\nc|y\r\n",
           "text, label\n\"a, b\", \"x\"\nc, y\n",
           "text,label,\n\"a, b\",x\nc,y,,\n",
           ",query,intent\n0,\"a, b\",x\n1,c,y\n",
           ",0,1\n0,\"a, b\",x\n1,c,y\n",
           "Queries;\n\nquery;intent\na, b;x\nc;y\n",
           "Exported by,Ann\nDate,2024\ntext,label\n\"a, b\",x\nc,y\n",
       }) {
    EXPECT_EQ(csv(bytes), R"([["a, b", "x"], ["c", "y"]])"_json) << bytes;
  }
}

TEST(Csv, CellsStayAsWritten) {
  EXPECT_EQ(
      csv("text,label\nnull,NA\n007,\n 5\" nail ,1.0\n\"a\r\n\r\n\"\"b\"\"\",x\nc\rd,y\n"),
      R"([["null", "NA"], ["007", ""], [" 5\" nail ", "1.0"], ["a\n\n\"b\"", "x"], ["c\rd", "y"]])"_json);
}

TEST(Csv, FaultyRowsAreNamedByLine) {
  const std::string start = "text,label\n\"a\nb\",x\n";
  EXPECT_THAT([&] { csv(start + "c, d,y\n"); }, is_refused(":4:", "2 columns", "found 3"));
  EXPECT_THAT([&] { csv(start + "c\n"); }, is_refused(":4:", "found 1"));
  EXPECT_THAT([&] { csv(start + "\"c,y\nd,z\n"); }, is_refused(":4:", "never closes"));
  EXPECT_THAT([&] { csv(start + "\"c,y\n\"d\",z\n"); }, is_refused(":4:", "out of place"));
  EXPECT_THAT([] { csv("\"text,label\na,b\n"); }, is_refused(":1:", "never closes"));
  EXPECT_THAT([] { csv("text,label\n"); }, is_refused("only a header"));
  EXPECT_THAT([] { csv("text,text,label\na,b,c\n"); }, is_refused("several columns"));
  EXPECT_THAT([] { csv("text\na, b\nc, d\n", {text_and_label()[0]}); },
              is_refused(":2:", "found 2"));
}

TEST(Csv, WithoutAHeaderColumnsGoByNumber) {
  Fields numbered = text_and_label();
  numbered[0].given = "2";
  numbered[1].given = "1";
  for (const char* bytes : {"1,a\n0,b\n", "x,a\nx,b\n", "x,Where is it?\ny,b\n", "1,\n2,b\n"}) {
    EXPECT_THAT([&] { csv(bytes); }, is_refused(":1:", "expected a header", "--text and --label"));
    EXPECT_EQ(csv(bytes, numbered).size(), 2) << bytes;
  }
  EXPECT_EQ(csv("intent,query\nx,a\n", numbered), R"([["a", "x"]])"_json);
}

TEST(Tsv, QuotesAreTextAndSwallowNoRow) {
  EXPECT_EQ(tsv("\"a\tx\nb\ty\n"), R"([["\"a", "x"], ["b", "y"]])"_json);
  EXPECT_EQ(tsv("\"a\tx\nb\"\ty\n"), R"([["\"a", "x"], ["b\"", "y"]])"_json);
  EXPECT_EQ(tsv("\"a\"\tx\n"), R"([["\"a\"", "x"]])"_json);
  EXPECT_EQ(tsv("\"a, b\"\tx\n\"c\" d\ty\n"), R"([["\"a, b\"", "x"], ["\"c\" d", "y"]])"_json);
}

TEST(Tsv, ASpreadsheetsQuotesAreRemoved) {
  EXPECT_EQ(tsv("\"a \"\"b\"\"\"\tx\n"), R"([["a \"b\"", "x"]])"_json);
  EXPECT_EQ(tsv("\"a\nb\"\tx\n"), R"([["a\nb", "x"]])"_json);
  EXPECT_EQ(tsv("\"a\tb\"\tx\n"), R"([["a\tb", "x"]])"_json);
  EXPECT_EQ(tsv("\"a, b\"\tx\n"), R"([["a, b", "x"]])"_json);
  EXPECT_EQ(rows_of("\"text\"\t\"label\"\n\"a\"\t1\n", "a.tsv"), R"([["a", "1"]])"_json);
}

TEST(Tsv, WhatIsUnclearIsRefused) {
  const Fields text = {text_and_label()[0]};
  EXPECT_THAT([&] { rows_of("text\n\"a\nb\"\n", "a.tsv", text); },
              is_refused(":2:", "cannot tell"));
  EXPECT_THAT([&] { rows_of("text,label\na,b\n", "a.tsv", text); },
              is_refused("--file_format csv"));

  std::string bytes = "text\tlabel\n";
  for (int i = 0; i < 100; ++i) bytes += std::string(1000, 'a') + "\tx\n";
  const SampleFile file(bytes + "\"\"\"b\"\"\"\ty\n", "a.tsv");
  const auto read = [](const Input& input, const char* format) {
    return all_rows(RowReader(input, text_and_label(), format)).back().front();
  };
  EXPECT_EQ(read(file.path(), "auto"), "\"b\"");
  EXPECT_THAT([&] { read(Input::streamed(file.path()), "auto"); },
              is_refused(":102:", "--file_format csv"));
  EXPECT_EQ(read(Input::streamed(file.path()), "csv"), "\"b\"");
}

TEST(Tables, APreviewMayEndInsideACell) {
  const std::string cell = "a" + std::string(100'000, '\n') + "b";
  const Json expected = Json::array({Json::array({cell, "x"})});
  EXPECT_EQ(csv("text,label\n\"" + cell + "\",x\n"), expected);
  EXPECT_EQ(tsv("\"" + cell + "\"\tx\n"), expected);
}

}  // namespace
}  // namespace quadriga

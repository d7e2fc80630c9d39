#include <gmock/gmock.h>

#include "quadriga/formats/json_reader.h"
#include "quadriga/formats/line_reader.h"
#include "quadriga/formats/words.h"
#include "tests/formats/sample_file.h"

namespace quadriga {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> lines_of(const std::string& bytes) {
  const SampleFile file(bytes);
  std::vector<std::string> lines;
  LineReader reader(file.path());
  while (const auto line = reader.next()) lines.emplace_back(*line);
  return lines;
}

// "LINE RECORD"
std::vector<std::string> records_of(const std::string& bytes) {
  const SampleFile file(bytes);
  std::vector<std::string> records;
  JsonReader reader(file.path());
  while (const auto record = reader.next()) records.push_back(cat(reader.line(), " ", *record));
  return records;
}

TEST(LineReader, DropsTheByteOrderMarkAndLineEnds) {
  EXPECT_THAT(lines_of("\uFEFFa\r\n\r\nb\nc"), ElementsAre("a", "", "b", "c"));
  EXPECT_THAT(lines_of("\n"), ElementsAre(""));
  EXPECT_THAT(lines_of(""), IsEmpty());
}

TEST(LineReader, KeepsOtherBreaksInsideTheLine) {
  const std::string line = "a\u2028b\xC2\x85-\rd\fe";
  EXPECT_THAT(lines_of(line + "\n"), ElementsAre(line));
}

TEST(LineReader, JoinsLinesAndCharactersAcrossBlocks) {
  for (size_t length = 65532; length < 65538; ++length) {
    const std::string first = std::string(length, 'a') + "é";
    const std::string second(200000, 'b');
    EXPECT_TRUE(lines_of(first + "\r\n" + second + "\nc") == (std::vector{first, second, "c"s}));
  }
}

TEST(LineReader, RefusesWhatIsNotUtf8) {
  const std::string latin1 = "caf\xE9";
  const std::string utf16 = "\xFF\xFEh\0i\0"s;
  const std::string unmarked_utf16 = "h\0i\0"s;
  const std::string gzip = "\x1F\x8B\x08";
  const std::string surrogate = "\xED\xA0\x80";
  const std::string overlong = "\xC0\xAF";
  for (const std::string& bytes : {latin1, utf16, unmarked_utf16, gzip, surrogate, overlong}) {
    EXPECT_THAT([&] { lines_of("fine\n" + bytes); }, is_refused("sample.txt:2:", "UTF-8"));
  }
}

TEST(LineReader, RefusesALineOverTheLimit) {
  const SampleFile file("fine\n");
  fs::resize_file(file.path(), 4 * LineReader::kLongestLine);  // sparse
  LineReader reader(file.path());
  reader.next();
  EXPECT_THAT([&] { reader.next(); }, is_refused("sample.txt:2:", "longer than 256 MiB"));
}

TEST(JsonReader, ReadsLinesArraysAndIndentedRecords) {
  EXPECT_THAT(records_of("{\"a\": 1}\n \n{\"a\": \"}\\\"\\\\\"}"),
              ElementsAre(R"(1 {"a":1})", R"(3 {"a":"}\"\\"})"));
  EXPECT_THAT(records_of(R"([{"a": [1]}, {}])"), ElementsAre(R"(1 {"a":[1]})", "1 {}"));
  EXPECT_THAT(records_of("[\n {\n  \"a\": 1\n },\n\n {}\n]\n"),
              ElementsAre(R"(2 {"a":1})", "6 {}"));
  EXPECT_THAT(records_of("[ ]"), IsEmpty());
}

TEST(JsonReader, NamesTheLineOfAFault) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"{}\n{\"a\": 1\n{}\n", "not valid JSON"},
      {"{}\n{\"a\": \"b\n{}\n", "not valid JSON"},
      {"{}\n{'a': 1}\n", "not valid JSON"},
      {"{}\n{\"a\": 1e999}\n", "not valid JSON"},
      {"{}\n[{}]\n", "expected a JSON object"},
      {"[{}\n{}]", "expected a comma or ]"},
      {"[{},\n]", "expected a JSON object"},
      {"[\n{}", "found the end of the file"},
      {"[{}]\n{}", "nothing after the array"},
      {"{}\n{\"a\":" + std::string(100000, '['), "deeper than 128"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { records_of(fault.first); }, is_refused("sample.txt:2:", fault.second));
  }
}

TEST(SplitWords, SplitsMarksOffTheEnds) {
  const auto split = [](std::string_view text) { return join(split_words(text), " "); };
  EXPECT_EQ(split("(\"Köln\"), it's\u00A0e-mail... ¿Qué?!"),
            "( \" Köln \" ) , it's e-mail ... ¿ Qué ? !");
  EXPECT_EQ(split("#tea, @ann :-) $1,200.50 -5% ...5"), "#tea , @ann :-) $ 1,200.50 -5 % ... 5");
  EXPECT_EQ(split("the U.S., e.g. plan B."), "the U.S. , e.g. plan B .");
  EXPECT_THAT(split_words(" \t\u3000"), IsEmpty());
}

}  // namespace
}  // namespace quadriga

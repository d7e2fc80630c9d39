#include "quadriga/formats/tagged_text.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "tests/formats/sample_file.h"

namespace quadriga {
namespace {

using testing::EndsWith;

const TaggedFormat kPredict{.tags_required = false};

struct TaggedFile {
  std::vector<Sentence> sentences;
  std::string account;
};

TaggedFile load(const std::string& bytes, const TaggedFormat& format = {},
                const char* name = "sample.txt") {
  const SampleFile file(bytes, name);
  TaggedReader reader(file.path(), format);
  return {reader.take(), reader.account()};
}

// "word/tag word/tag | word/tag"
std::string read(const std::string& bytes, const TaggedFormat& format = {},
                 const char* name = "sample.txt") {
  std::vector<std::string> sentences;
  for (Sentence& sentence : load(bytes, format, name).sentences) {
    for (size_t i = 0; i < sentence.tags.size(); ++i)
      sentence.words.at(i) += "/" + sentence.tags[i];
    sentences.push_back(join(sentence.words, " "));
  }
  return join(sentences, " | ");
}

auto reading(const std::string& bytes, const TaggedFormat& format = {},
             const char* name = "sample.txt") {
  return std::function<void()>([=] { load(bytes, format, name); });
}

TEST(TaggedText, EveryDialectGivesTheSameSentences) {
  for (const char* bytes : {
           "Ann\tB-PER\nsings\tO\n\nRome\tB-LOC\n",
           "\uFEFFAnn B-PER\r\n  sings   O \r\n\r\n\r\nRome\tB-LOC",
           "Ann\tB-PER\t\nsings \t O\n\t\nRome\tB-LOC\n\u00A0\n",
           "#word\ttag\nAnn\tB-PER\nsings\tO\n\nRome\tB-LOC\n",
           "# note\nB-PER Ann\nO sings\n\nB-LOC Rome\n",
           "B-PER\tAnn\nO\tsings\n\nB-LOC\tRome\n",
           "Word\tPOS\tNER\nAnn\tNNP\tB-PER\nsings\tVBZ\tO\n\nWord\tPOS\tNER\nRome\tNNP\tB-LOC\n",
           "tag\ttoken\nB-PER\tAnn\nO\tsings\n\nB-LOC\tRome\n",
           "# a = b\tc\n1\tAnn\tB-PER\t-\tx\n2\tsings\tO\n\n#\tsource\n1\tRome\tB-LOC\n",
           "-DOCSTART- -X- -X- O\n\nAnn NNP B-NP B-PER\nsings VBZ B-VP O\n\nRome NNP B-NP B-LOC\n",
           "#begin document\nAnn B-PER\n# a note\nsings O\n\n# note\nRome B-LOC\n#end document\n",
           "1\tAnn\tB-PER\n2\tsings\tO\n1\tRome\tB-LOC\n",
           R"({"tokens": ["Ann", "sings"], "ner_tags": ["B-PER", "O"], "pos_tags": [1, 2]}
              {"tokens": [], "ner_tags": []}
              {"tokens": ["Rome"], "ner_tags": ["B-LOC"]})",
           R"([{"Words": ["Ann", "sings"], "labels": ["B-PER", "O"], "text": "Ann sings"},
               {"words": ["Rome"], "labels": [" B-LOC"]}])",
       }) {
    EXPECT_EQ(read(bytes), "Ann/B-PER sings/O | Rome/B-LOC") << bytes;
    EXPECT_EQ(load(bytes, kPredict).sentences.back().words.at(0), "Rome") << bytes;
  }
}

TEST(TaggedText, AHashCanStartAWord) {
  EXPECT_EQ(read("# id = 1\n#tea O\nis O\n\n# note\n# O\n1 O\n"), "#tea/O is/O | #/O 1/O");
  EXPECT_EQ(read("# id = 1\n#tea\tX\nis\tAUX\n\n#\tSYM\n"), "#tea/X is/AUX | #/SYM");
  EXPECT_EQ(read("# note\n# SYM\nis AUX\n#tea noun\n"), "#/SYM is/AUX #tea/noun");
  EXPECT_EQ(read("# note\n#tea\nis\n\n#\n1\n", kPredict, "a.conll"), "#tea is | # 1");
}

TEST(TaggedText, WordsAreKeptAsWritten) {
  EXPECT_EQ(read("\"\tO\nNew York\tB-LOC\n007\tO\nO\tO\n_\tO\n"),
            "\"/O New York/B-LOC 007/O O/O _/O");
  EXPECT_EQ(read("word NOUN\n1-2 NUM\n"), "word/NOUN 1-2/NUM");
  EXPECT_EQ(read("1 O\n2.5 O\n3 B-N\n"), "1/O 2.5/O 3/B-N");
  EXPECT_EQ(read("{ O\na O\n"), "{/O a/O");
  EXPECT_EQ(read(R"({"tokens": ["New York", 1999], "tags": ["B-LOC", "O"]})"),
            "New York/B-LOC 1999/O");
}

TEST(TaggedText, SentenceIdsDivideAFileWithoutBlankLines) {
  EXPECT_EQ(read("7\ta\tO\n7\tb\tO\n7\tc\tO\n8\td\tO\n8\te\tO\n"), "a/O b/O c/O | d/O e/O");
  EXPECT_EQ(read("s1\ta\tO\n\tb\tO\n\tc\tO\ns2\td\tO\n\te\tO\n"), "a/O b/O c/O | d/O e/O");
}

TEST(TaggedText, ReadsConllu) {
  const std::string bytes =
      "# text = Don't\n1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_\n"
      "1\tDo\tdo\tAUX\tVB\t_\t0\troot\t_\t_\n2\tn't\tnot\tPART\tRB\t_\t1\tadvmod\t_\t_\n"
      "2.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t_\t_\n";
  EXPECT_EQ(read(bytes), "Do/AUX n't/PART");
  EXPECT_EQ(read(bytes, {.text_column = "3", .label_column = "XPOS"}), "do/VB not/RB");
  const TaggedFile file = load(bytes);
  EXPECT_EQ(file.sentences.at(0).line, 3);
  EXPECT_THAT(file.account,
              EndsWith("sample.txt: 1 sentence, 2 words; words from column 2 (form), tags from "
                       "column 4 (upos); skipped 1 comment, 1 empty node, 1 multiword token"));
  EXPECT_EQ(read("# global.columns = FORM A B\nx\ty\tz\n", {.label_column = "b"}), "x/z");
}

TEST(TaggedText, DoubtNamesTheFlagThatSettlesIt) {
  const std::string two_layers = "Ann\tB-PER\tO\nsings\tO\tO\n";
  EXPECT_THAT(reading(two_layers), is_refused(":1:", "columns 2, 3", "--label_column_name"));
  EXPECT_EQ(read(two_layers, {.label_column = "2"}), "Ann/B-PER sings/O");
  EXPECT_EQ(read(two_layers, kPredict), "Ann sings");
  EXPECT_THAT(reading("dogs dog NOUN\n"), is_refused("--label_column_name"));
  EXPECT_THAT(reading("a O\n", {.label_column = "3"}), is_refused("no such column"));
  EXPECT_THAT(reading("a O\n", {.text_column = "2", .label_column = "2"}), is_refused("share"));

  const std::string german = "Wort\tMarke\nAnn\tB-PER\nsingt\tO\n";
  EXPECT_THAT(reading(german), is_refused(":1:", "--label_column_name \"Marke\""));
  EXPECT_EQ(read(german, {.label_column = "Marke"}), "Ann/B-PER singt/O");

  std::string tags_first;
  for (int i = 0; i < 30; ++i) tags_first += cat(i % 2 == 0 ? "NOUN" : "VERB", " w", i, "\n");
  EXPECT_THAT(reading(tags_first), is_refused("--text_column_name"));
  EXPECT_EQ(load(tags_first, {.label_column = "1"}).sentences.at(0).words.at(1), "w1");

  const std::string record = R"({"w": ["a"], "tags": ["X"], "labels": ["Y"]})";
  EXPECT_THAT(reading(record), is_refused("--text_column_name", "\"w\""));
  EXPECT_THAT(reading(record, {.text_column = "w"}), is_refused("--label_column_name"));
  EXPECT_EQ(read(record, {.text_column = "w", .label_column = "labels"}), "a/Y");
}

TEST(TaggedText, AFaultyRowIsNamed) {
  EXPECT_THAT(reading("in\tO\nBerlin\nnow\tO\n"),
              is_refused("sample.txt:2: expected a word and a tag, found 1 column (\"Berlin\")\n"
                         "  Every other row has 2. Add the tag, or remove the row."));
  for (const char* bytes : {
           "in O\n#tea\nnow O\n",
           "in O\nNew York B-LOC\nnow O\n",
           "in\tO\nNew\tYork\tB-LOC\nnow\tO\n",
           "word\ttag\nNew\tYork\tPROPN\nin\tADP\nnow\tADV\n",
           "in\tO\n \tB-LOC\nnow\tO\n",
           "{}\n{\"tokens\": [\"a\", \"b\"], \"tags\": [\"O\"]}",
           "{}\n{\"tokens\": [\"a\"], \"tags\": [\"\"]}",
           "{}\n{\"tokens\": [null], \"tags\": [\"O\"]}",
           "{}\n{\"text\": \"a b\", \"tags\": [\"O\", \"O\"]}",
           "{\"tokens\": [\"a\"], \"tags\": [\"O\"]}\n{\"tokens\": [\"a\"]}",
       }) {
    EXPECT_THAT(reading(bytes), is_refused("sample.txt:2:")) << bytes;
  }
}

TEST(TaggedText, IntegerTagsNeedNames) {
  for (const char* bytes : {"a 0\nb 1\n", R"({"tokens": ["a", "b"], "ner_tags": [0, 1]})"}) {
    EXPECT_EQ(read(bytes, {.labels = {"O", "B-X"}}), "a/O b/B-X");
    EXPECT_EQ(read(bytes, {.labels = {"1", "0"}}), "a/0 b/1");
    EXPECT_THAT(reading(bytes), is_refused(":1:", "--labels"));
    EXPECT_THAT(reading(bytes, {.labels = {"O"}}), is_refused("\"b\" is the number 1"));
  }
}

TEST(TaggedText, UnlabelledInputKeepsItsEmptySentences) {
  EXPECT_EQ(read("Ann sings.\n\n#1 in Rome, again\nYes\n", kPredict),
            "Ann sings . |  | #1 in Rome , again | Yes");
  EXPECT_EQ(read("Ann\nsings\n\nin\nRome.\n", kPredict), "Ann sings | in Rome.");
  EXPECT_EQ(read("{\"text\": \"Hi, Ann\"}\n{}\n{\"text\": \"\"}\n", kPredict), "Hi , Ann |  | ");
  EXPECT_EQ(read(R"({"tokens": ["a"]} {"tokens": ["b"], "tags": null})", kPredict), "a | b");
  EXPECT_THAT(load(R"({"id": 1, "tokens": ["a"], "tags": ["O"]} {})").account,
              EndsWith(R"(tags from "tags"; not used: "id"; skipped 1 empty record)"));
}

TEST(TaggedText, ATextFileIsInferredOnlyWhenClear) {
  for (const char* bytes : {"Ann sings\nRome burns\n", "Ann\nRome\n"}) {
    EXPECT_THAT(reading(bytes, kPredict),
                is_refused("--file_format text", "--file_format columns"));
  }
  EXPECT_EQ(read("Ann\nRome\n", {.tags_required = false, .file_format = "text"}), "Ann | Rome");
  EXPECT_EQ(read("Ann\nRome\n", {.tags_required = false, .file_format = "columns"}), "Ann Rome");
  EXPECT_THAT(reading("Ann sings in Rome.\nShe is good.\n"), is_refused("found plain text"));
  EXPECT_THAT(reading("a O\n", {.file_format = "xml"}), is_refused("--file_format", "jsonl"));
}

TEST(TaggedText, OtherKindsOfFileAreRefused) {
  for (const TaggedFormat& format : {TaggedFormat{}, kPredict}) {
    EXPECT_THAT(reading("a,O\n", format, "a.CSV"), is_refused("not read for tagging"));
    EXPECT_THAT(reading("PK\3\4", format, "a.xlsx"), is_refused("not read for tagging"));
    EXPECT_THAT(reading("a;O\nb;B-X\n", format, "a.conll"), is_refused("CSV"));
    EXPECT_THAT(reading("\"a\"\t\"O\"\n", format), is_refused("quotes"));
    EXPECT_THAT(reading("a\tO\rb\tO\r", format), is_refused("CR alone"));
    EXPECT_THAT(reading("this film is very good\tpos\n", format), is_refused("found sentences"));
    for (const char* bytes : {"", "\n \n", "# only\n", "word\ttag\n"}) {
      EXPECT_THAT(reading(bytes, format, "a.conll"), is_refused("found no words"));
    }
  }
}

TEST(TaggedText, AnyFileGivesWholeSentencesOrAUserError) {
  const std::vector<std::string> pieces = {"\n",
                                           "\n",
                                           "\n",
                                           "\t",
                                           "\t",
                                           " ",
                                           " ",
                                           "\r",
                                           "a",
                                           "é",
                                           "O",
                                           "B-X",
                                           "#",
                                           "1",
                                           "2",
                                           "1-2",
                                           "_",
                                           "word",
                                           "tag",
                                           "id",
                                           "-DOCSTART-",
                                           "{",
                                           "}",
                                           "[",
                                           "]",
                                           "\"",
                                           ",",
                                           "\\",
                                           "\u3000",
                                           R"({"tokens":["a"])",
                                           R"(,"tags":["O"])"};
  EXPECT_TRUE(rc::check([&] {
    const auto parts = *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces));
    const auto column = rc::gen::element<std::string>("", "", "", "1", "2", "tag");
    const TaggedFormat format{.text_column = *column,
                              .label_column = *column,
                              .tags_required = *rc::gen::arbitrary<bool>(),
                              .file_format = *rc::gen::elementOf(tagged_file_formats())};
    try {
      for (const Sentence& sentence : load(join(parts, ""), format).sentences) {
        const bool unlabelled = !format.tags_required && sentence.tags.empty();
        RC_ASSERT(unlabelled ||
                  (!sentence.tags.empty() && sentence.tags.size() == sentence.words.size()));
      }
    } catch (const UserError& error) {
      RC_ASSERT(std::string(error.what()).contains("sample.txt"));
    }
  }));
}

}  // namespace
}  // namespace quadriga

#include "quadriga/text/tokenizer.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <unistd.h>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kSound = R"({
  "added_tokens": [{"id": 4, "content": "<s>", "special": true, "lstrip": true}],
  "normalizer": {"type": "Sequence", "normalizers": [
    {"type": "NFC"}, {"type": "Replace", "pattern": {"Regex": "x+"}, "content": "a"}]},
  "pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "Removed"},
  "model": {"type": "BPE", "unk_token": "?", "vocab": {"?": 0, "a": 1, "é": 2, "aé": 3},
            "merges": ["a é"]},
  "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 4], "sep": ["<s>", 4]},
  "decoder": {"type": "Strip", "content": "a", "start": 1, "stop": 0}})";

class TokenizerTest : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  void write(const char* name, std::string_view content) const {
    write_file(folder_ / name, content);
  }
  Tokenizer load() const { return Tokenizer::load(folder_); }

  // Writes the sound file with one value replaced.
  void write_with(const std::string& pointer, const std::string& value) const {
    Json file = Json::parse(kSound);
    file[Json::json_pointer(pointer)] = Json::parse(value);
    write("tokenizer.json", file.dump());
  }

  std::string refusal() const {
    try {
      load();
    } catch (const UserError& error) {
      return error.what();
    }
    return "loaded";
  }
  std::string refusal(const std::string& pointer, const std::string& value) const {
    write_with(pointer, value);
    return refusal();
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / cat("quadriga-tokenizer-", getpid());
};

TEST_F(TokenizerTest, OffsetsAreBytesOfEachWord) {
  write("tokenizer.json", kSound);
  const Encoding encoding = load().encode_words({"é", "", "中ae\u0301"}, {false});
  EXPECT_THAT(encoding.ids, ElementsAre(2, 0, 3));
  EXPECT_THAT(encoding.word_ids, ElementsAre(0, 2, 2));
  EXPECT_THAT(encoding.offsets, ElementsAre(ByteRange{0, 2}, ByteRange{0, 3}, ByteRange{3, 5}));
}

TEST_F(TokenizerTest, DecodingSkipsIdsThatNameNoToken) {
  write("tokenizer.json", kSound);
  const std::vector<int32_t> ids = {-100, 4, 2, 5};
  EXPECT_EQ(load().decode(ids, false), "<s>é");
  EXPECT_EQ(load().decode(ids, true), "é");
}

TEST_F(TokenizerTest, RefusesWhatItLacksByName) {
  EXPECT_THAT(refusal("/normalizer/normalizers/1", R"({"type": "Nmt"})"),
              HasSubstr(R"(tokenizer.json: normalizer.normalizers[1]: the type "Nmt" is not)"));
  EXPECT_THAT(refusal("/pre_tokenizer/type", R"("UnicodeScripts")"), HasSubstr("UnicodeScripts"));
  EXPECT_THAT(refusal("/model/type", R"("WordLevel")"), HasSubstr("WordLevel"));
  EXPECT_THAT(refusal("/post_processor/type", R"("Future")"), HasSubstr("Future"));
  EXPECT_THAT(refusal("/decoder/type", R"("CTC")"), HasSubstr("CTC"));
  EXPECT_THAT(refusal("/model/dropout", "0.1"), HasSubstr("BPE dropout"));
  EXPECT_THAT(refusal("/pre_tokenizer/greedy", "true"), HasSubstr(R"(the setting "greedy")"));
  EXPECT_THAT(refusal("/pre_tokenizer/pattern", R"({"Regex": "[a[b]]"})"),
              HasSubstr("[ in a character class"));
  EXPECT_THAT(refusal("/pre_tokenizer/pattern", R"({"Regex": "a{1,2}+"})"), HasSubstr("{1,2}+"));
}

TEST_F(TokenizerTest, RefusesAComponentThatTheClassWouldOverride) {
  write("config.json", R"({"model_type": "roberta"})");
  EXPECT_THAT(refusal("/normalizer", R"({"type": "Nmt"})"), HasSubstr("Nmt"));
}

TEST_F(TokenizerTest, RefusesAModelThatTheClassCannotRun) {
  write("tokenizer.json", kSound);
  write("config.json", R"({"model_type": "bert"})");
  EXPECT_THAT(refusal(), HasSubstr(R"(the model is "BPE", but BertTokenizer expects "WordPiece")"));
}

TEST_F(TokenizerTest, NamesTheDamagedValue) {
  EXPECT_THAT(refusal("/model/vocab/a", "-1"), HasSubstr("model.vocab.a: expected a whole number"));
  EXPECT_THAT(refusal("/model/merges/0", R"("a b")"),
              HasSubstr(R"(model.merges[0]: the token "b" is not in the vocabulary)"));
  EXPECT_THAT(refusal("/post_processor/cls/1", "5"), HasSubstr("expected an id below 5, found 5"));
  EXPECT_THAT(refusal("/pre_tokenizer/pattern", R"({"Regex": "(a"})"),
              HasSubstr("not a valid pattern"));
  const auto with_map = [&](const char* base64) {
    return refusal("/normalizer",
                   cat(R"({"type": "Precompiled", "precompiled_charsmap": ")", base64, "\"}"));
  };
  EXPECT_THAT(with_map("*"), HasSubstr("not valid base64"));
  EXPECT_THAT(with_map("CAAAAAAA"), HasSubstr("cut short"));
  EXPECT_THAT(with_map("BAAAAGEFAAA="), HasSubstr("points outside"));
}

TEST_F(TokenizerTest, NamesTheMissingOrDamagedFile) {
  EXPECT_THAT(refusal(), HasSubstr("found no tokenizer.json, and no vocab.txt"));
  write("vocab.txt", "a\n\xFF\n");
  EXPECT_THAT(refusal(), HasSubstr("vocab.txt:2: not valid UTF-8"));
  write("vocab.txt", "a\n");
  EXPECT_THAT(refusal(), HasSubstr(R"("[UNK]" is not in the vocabulary)"));
  write("tokenizer_config.json", R"({"do_lower_case": "yes"})");
  EXPECT_THAT(refusal(), HasSubstr("tokenizer_config.json: do_lower_case: expected true or false"));
  write("tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})");
  EXPECT_THAT(refusal(), HasSubstr("not enough for a BertJapaneseTokenizer"));
  write("tokenizer.json", std::string_view(kSound).substr(0, 100));
  EXPECT_THAT(refusal(), HasSubstr("tokenizer.json: not valid JSON"));
}

TEST_F(TokenizerTest, AnyValueReplacedLoadsOrIsTheUsersError) {
  const Json leaves = Json::parse(kSound).flatten();
  int refused = 0;
  for (const auto& leaf : leaves.items()) {
    for (Json::json_pointer at(leaf.key()); !at.empty(); at.pop_back()) {
      for (const char* value : {"null", "true", "-1", "0", "1e99", R"("")", "[]", "[[]]", "{}"}) {
        SCOPED_TRACE(cat(at.to_string(), " = ", value));
        if (refusal(at.to_string(), value) != "loaded") {
          ++refused;
          continue;
        }
        const Tokenizer tokenizer = load();
        const std::vector<int32_t> ids = tokenizer.encode_pair(" <s>xé 中", "").ids;
        for (const int32_t id : ids) EXPECT_LT(id, tokenizer.vocab_size());
        tokenizer.decode(ids, false);
      }
    }
  }
  EXPECT_GT(refused, 300);
}

TEST_F(TokenizerTest, AnyBytesAreEncodedOrRefused) {
  write("tokenizer.json", kSound);
  const Tokenizer tokenizer = load();
  EXPECT_THAT([&] { tokenizer.encode("ab\xE4\xB8"); },
              testing::ThrowsMessage<UserError>(HasSubstr("not valid UTF-8 at byte 2")));
  EXPECT_TRUE(rc::check([&](const std::string& bytes) {
    try {
      for (const auto [begin, end] : tokenizer.encode(bytes).offsets) {
        RC_ASSERT(begin <= end && end <= bytes.size());
      }
    } catch (const UserError& error) {
      RC_ASSERT(std::string_view(error.what()).contains("not valid UTF-8"));
    }
  }));
}

}  // namespace
}  // namespace quadriga

#include "quadriga/hub/config.h"

#include "tests/support/scratch.h"

namespace quadriga {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ConfigTest : public ScratchTest {
 protected:
  ModelConfig load(const std::string& text) {
    write_file(folder_ / "config.json", text);
    return ModelConfig::load(folder_);
  }
  ModelConfig with(const std::string& value) { return load(R"({"k": )" + value + "}"); }
};

TEST_F(ConfigTest, ReadsValuesAndFallsBackForAbsentOrNull) {
  const ModelConfig config =
      load(R"({"n": 12, "pad": -1, "p": 0, "on": true, "s": "a", "z": null})");
  EXPECT_EQ(config.size("n"), 12);
  EXPECT_EQ(config.integer("pad", 0), -1);
  EXPECT_EQ(config.number("n", 0), 12.0);
  EXPECT_EQ(config.probability("p", 0.1), 0.0);
  EXPECT_TRUE(config.flag("on", false));
  EXPECT_EQ(config.text("s", "b"), "a");
  EXPECT_EQ(config.text("z", "b"), "b");
  EXPECT_EQ(config.size("absent", 3), 3);
  EXPECT_FALSE(config.has("z"));
}

TEST_F(ConfigTest, NamesFileAndKeyOfABadValue) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  for (const char* value :
       {"0", "-1", "1.5", "2147483648", "18446744073709551615", "\"1\"", "true", "null"}) {
    EXPECT_THAT(user_error([&] { with(value).size("k"); }),
                HasSubstr(R"(config.json: expected a positive integer below 2^31 for "k")"));
  }
  EXPECT_THAT(user_error([&] { with(deep); }), HasSubstr("config.json: nested too deeply"));
  EXPECT_THROW(with("9223372036854775808").integer("k", 0), UserError);
  EXPECT_THROW(with("1").probability("k", 0), UserError);
  EXPECT_THROW(with("-0.1").probability("k", 0), UserError);
  EXPECT_THROW(with("\"1e-5\"").number("k", 0), UserError);
  EXPECT_THROW(with("1").flag("k", false), UserError);
  EXPECT_THROW(with("1").text("k", ""), UserError);
}

TEST_F(ConfigTest, RequireRefusesAnyOtherValue) {
  EXPECT_NO_THROW(with("null").require("k", "absolute"));
  EXPECT_NO_THROW(with("\"absolute\"").require("k", "absolute"));
  EXPECT_THAT(user_error([&] { with("\"relative\"").require("k", "absolute"); }),
              HasSubstr(R"("k" is "relative", which is not implemented)"));
}

TEST_F(ConfigTest, LabelsAreInNumericOrder) {
  Json id2label;
  for (int id = 0; id < 11; ++id) id2label[std::to_string(id)] = std::string(1, "abcdefghijk"[id]);
  EXPECT_THAT(load(Json{{"id2label", id2label}}.dump()).labels(),
              ElementsAre("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"));
  EXPECT_TRUE(load("{}").labels().empty());
}

TEST_F(ConfigTest, RefusesBadLabels) {
  for (const std::string labels : {R"(["a"])", R"({"1": "a"})", R"({"0": "a", "00": "b"})",
                                   R"({"x": "a"})", R"({"0": 0})", R"({"0": "a", "1": "a"})"}) {
    EXPECT_THAT(user_error([&] { load(R"({"id2label": )" + labels + "}").labels(); }),
                HasSubstr("id2label"));
  }
}

TEST_F(ConfigTest, RefusesAFolderWithoutOne) {
  EXPECT_THAT(user_error([&] { ModelConfig::load(folder_); }), HasSubstr("no config.json"));
}

}  // namespace
}  // namespace quadriga

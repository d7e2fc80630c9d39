#include "quadriga/hub/safetensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/rand.h>

#include <random>

#include "tests/support/named_tensors.h"
#include "tests/support/scratch.h"

namespace quadriga {
namespace {

using testing::HasSubstr;

std::string framed(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header +
         std::string(data_bytes, '\0');
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets) {
  return '"' + name + R"(":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets +
         "}";
}

class SafetensorsTest : public ScratchTest {
 protected:
  fs::path path() const { return folder_ / "model.safetensors"; }
  TensorFiles open() const { return TensorFiles::open_model(folder_); }
  std::string open_error() const {
    return user_error([&] { open(); });
  }
};

TEST_F(SafetensorsTest, SavesViews) {
  const at::Tensor base = at::rand({6, 4}).requires_grad_();
  const NamedTensors tensors = {{"rows", base.narrow(0, 2, 3)},
                                {"transposed", base.t()},
                                {"expanded", base[0].expand({3, 4})},
                                {"copied in parts", at::rand({1, 2101, 2100}).transpose(1, 2)}};
  save_safetensors(path(), tensors);
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor read = at::empty(tensor.sizes());
    open().read_into(name, read);
    EXPECT_TRUE(read.equal(tensor)) << name;
  }
}

TEST_F(SafetensorsTest, ReadsIntoPartsOfAParameter) {
  const at::Tensor saved = at::rand({2, 2});
  save_safetensors(path(), {{"w", saved}});
  const at::Tensor parameter = at::rand({4, 2}).zero_().requires_grad_();
  open().read_into("w", parameter.narrow(0, 2, 2));
  EXPECT_EQ(parameter.narrow(0, 0, 2).count_nonzero().item<int64_t>(), 0);
  open().read_into("w", parameter.narrow(0, 0, 2).t());
  EXPECT_TRUE(parameter.narrow(0, 2, 2).equal(saved));
  EXPECT_TRUE(parameter.narrow(0, 0, 2).equal(saved.t()));
  EXPECT_TRUE(parameter.is_leaf());
  EXPECT_THAT(user_error([&] { open().read_into("w", parameter); }),
              HasSubstr("is [2, 2], expected [4, 2]"));
  EXPECT_THAT(user_error([&] { open().shape("x"); }), HasSubstr(R"(no tensor "x")"));
}

TEST_F(SafetensorsTest, AFailedSaveKeepsTheEarlierFile) {
  save_safetensors(path(), {{"old", at::rand({1})}});
  EXPECT_ANY_THROW(save_safetensors(path(), {{"w", at::empty({1}, at::kMeta)}}));
  EXPECT_ANY_THROW(save_safetensors(path(), {{"w", at::rand({1})}, {"w", at::rand({1})}}));
  EXPECT_TRUE(open().contains("old"));
}

TEST_F(SafetensorsTest, NamesEachKindOfDamage) {
  const std::string a = entry("a", "[1]", "[0,4]");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "only 0 bytes"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {std::string(16, '\xff'), "header claims"},
      {framed("{}", 0).substr(0, 9), "header claims"},
      {framed("", 0), "not valid JSON"},
      {framed("{" + a, 4), "not valid JSON"},
      {framed("[]", 0), "not a JSON object"},
      {framed("null", 0), "not a JSON object"},
      {framed(R"({"a":)" + std::string(1'000'000, '['), 0), "nested too deeply"},
      {framed(R"({"__metadata__":{"a":{}}})", 0), "nested too deeply"},
      {framed(R"({"a":1})", 0), "no \"dtype\""},
      {framed(R"({"a":{"dtype":"F4"}})", 0), "unsupported type \"F4\""},
      {framed("{" + entry("a", "[-1]", "[0,4]") + "}", 4), "whole numbers"},
      {framed("{" + entry("a", "[1.0]", "[0,4]") + "}", 4), "whole numbers"},
      {framed("{" + entry("a", "[1]", "[0,18446744073709551615]") + "}", 4), "whole numbers"},
      {framed("{" + entry("a", "[4294967296,4294967296]", "[0,0]") + "}", 0), "impossibly large"},
      {framed("{" + entry("a", "[2]", "[0,4]") + "}", 4), "takes 8 bytes"},
      {framed("{" + entry("a", "[1]", "[4]") + "}", 4), "takes 4 bytes"},
      {framed("{" + a + "," + a + "}", 4), "twice"},
      {framed("{" + a + "," + entry("b", "[1]", "[2,6]") + "}", 6), "overlaps"},
      {framed("{" + a + "," + entry("b", "[1]", "[8,12]") + "}", 12), "gap"},
      {framed("{" + a + "}", 3), "cut short"},
      {framed("{" + a + "}", 5), "too long"}};
  for (const auto& [bytes, message] : cases) {
    write_file(path(), bytes);
    EXPECT_THAT(open_error(), testing::AllOf(HasSubstr(path().string()), HasSubstr(message)));
  }
}

TEST_F(SafetensorsTest, AChangedHeaderIsRefusedOrStillReadable) {
  save_safetensors(path(), {{"a", at::rand({2, 3})}, {"b", at::rand({5}).to(at::kHalf)}});
  const std::string whole = read_file(path());
  const std::string_view alphabet = "0123456789[]{},:\"-. \xff";
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test must repeat
  std::mt19937 random(0);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = alphabet[random() % alphabet.size()];
    write_file(path(), bytes);
    if (!open_error().empty()) {
      ++refused;
      continue;
    }
    const TensorFiles files = open();
    for (const std::string& name : files.names())
      files.read_into(name, at::empty(files.shape(name)));
  }
  EXPECT_GT(refused, 250);
}

TEST_F(SafetensorsTest, ChecksTheIndexAgainstItsShards) {
  EXPECT_THAT(open_error(), HasSubstr("neither model.safetensors"));
  write_file(folder_ / "pytorch_model.bin", "");
  EXPECT_THAT(open_error(), HasSubstr("pytorch_model.bin: expected a zip archive"));
  save_safetensors(folder_ / "1", {{"a", at::rand({1})}, {"b", at::rand({1})}});
  save_safetensors(folder_ / "2", {{"c", at::rand({1})}});
  save_safetensors(folder_ / "3", {{"a", at::rand({1})}});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"a":"1","c":"4"})", R"(shard "4" is absent)"},
      {R"({"a":"1","d":"2"})", R"("d" is not in "2")"},
      {R"({"a":"1","b":"2"})", R"("b" is not in "2")"},
      {R"({"b":"1","a":"3"})", "is also in"},
      {R"({"a":"../1"})", "inside the model's folder"},
      {R"({"a":1})", "found number"},
      {"[]", "weight_map"}};
  for (const auto& [weight_map, message] : cases) {
    write_file(folder_ / "model.safetensors.index.json", R"({"weight_map":)" + weight_map + "}");
    EXPECT_THAT(open_error(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace quadriga

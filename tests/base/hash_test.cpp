#include "quadriga/base/hash.h"

#include <xxhash.h>

#include "tests/support/scratch.h"

namespace quadriga {
namespace {

using HashTest = ScratchTest;

TEST_F(HashTest, FieldBoundariesCount) {
  EXPECT_EQ(Hasher().add("ab").add("c").hex(), Hasher().add("ab").add("c").hex());
  EXPECT_NE(Hasher().add("ab").add("c").hex(), Hasher().add("a").add("bc").hex());
  EXPECT_NE(Hasher().add("").hex(), Hasher().hex());
}

TEST_F(HashTest, AFileHashesAsItsBytesDoInOneCall) {
  for (const size_t size : {0, 1, 1 << 17, 1'000'003}) {
    std::string bytes;
    for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(i % 251);
    write_file(folder_ / "file", bytes);
    const XXH128_hash_t expected = XXH3_128bits(bytes.data(), size);
    const std::string hex = hash_file(folder_ / "file");
    ASSERT_EQ(hex.size(), 32);
    EXPECT_EQ(std::stoull(hex.substr(0, 16), nullptr, 16), expected.high64);
    EXPECT_EQ(std::stoull(hex.substr(16), nullptr, 16), expected.low64);
  }
}

}  // namespace
}  // namespace quadriga

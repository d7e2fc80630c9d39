#include "quadriga/data/stream.h"

#include <gmock/gmock.h>

#include <numeric>

namespace quadriga {
namespace {

// The ids of a pass over `count` examples, and the most that were ever held.
std::pair<std::vector<int64_t>, int64_t> pass(int64_t count, int64_t buffer_size,
                                              std::optional<uint32_t> key) {
  int64_t read = 0;
  const ExampleStream stream(
      [&] { return [&] { return read < count ? std::optional(Example{++read}) : std::nullopt; }; },
      {.buffer_size = buffer_size});
  std::vector<int64_t> ids;
  int64_t most_held = 0;
  const ExampleSource::Cursor cursor = stream.open(key);
  while (const std::optional<Example> example = cursor()) {
    most_held = std::max(most_held, read - std::ssize(ids));
    ids.push_back(example->id);
  }
  return {ids, most_held};
}

TEST(ExampleStream, GivesEachExampleOnceInASeededOrderFromABoundedBuffer) {
  for (const int64_t count : {6, 16, 500}) {
    std::vector<int64_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    const auto [ids, most_held] = pass(count, 16, 1);
    EXPECT_TRUE(std::ranges::is_permutation(ids, all));
    EXPECT_EQ(most_held, std::min<int64_t>(count, 16));
    EXPECT_NE(ids, all);
    EXPECT_EQ(ids, pass(count, 16, 1).first);
    EXPECT_NE(ids, pass(count, 16, 2).first);
    EXPECT_EQ(pass(count, 16, std::nullopt), std::pair(all, int64_t{1}));
  }
}

}  // namespace
}  // namespace quadriga

#include "quadriga/parallel/roster.h"

#include <gmock/gmock.h>

#include "quadriga/parallel/rank.h"

namespace quadriga {
namespace {

using std::nullopt;
using ::testing::ElementsAre;

TEST(Roster, RanksThatSeeAllGpusTakeThemInOrder) {
  EXPECT_THAT(match_places(std::vector(3, Offer{"a", {"x", "y"}})), ElementsAre(0, 1, nullopt));
}

TEST(Roster, RanksThatEachSeeOneGpuAllWork) {
  EXPECT_THAT(match_places({{"a", {"x"}}, {"a", {"y"}}, {"a", {"y"}}, {"b", {"y"}}}),
              ElementsAre(0, 0, nullopt, 0));
}

TEST(Roster, ARankMovesOverForOneWithNoOtherChoice) {
  EXPECT_THAT(match_places({{"a", {"x", "y"}}, {"a", {"y", "z"}}, {"a", {"x"}}}),
              ElementsAre(1, 1, 0));
}

TEST(Slurm, FirstHost) {
  EXPECT_EQ(first_host("solo"), "solo");
  EXPECT_EQ(first_host("a1,b[2-3]"), "a1");
  EXPECT_EQ(first_host("gpu[007-009,012],cpu3"), "gpu007");
  EXPECT_EQ(first_host("rack[1-2]n[4,6].example"), "rack1n4.example");
}

}  // namespace
}  // namespace quadriga

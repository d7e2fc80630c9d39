#include "quadriga/tasks/tagging/windows.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

namespace quadriga::tagging {
namespace {

using ::testing::ElementsAre;
using Ids = std::vector<int32_t>;

TEST(Windows, AShortSentenceIsOneFramedSequence) {
  const Windows windows = cut_windows(Ids{7, 8, 9}, Ids{0, 2}, {{{-1}, {-2}}, 3, 1});
  EXPECT_THAT(windows.ids, ElementsAre(-1, 7, 8, 9, -2));
  EXPECT_THAT(windows.lengths, ElementsAre(5));
  EXPECT_THAT(windows.word_rows, ElementsAre(1, 3));
}

TEST(Windows, AWordIsCarriedWhereItIsFurtherFromTheEdge) {
  const Ids tokens{0, 1, 2, 3, 4, 5};
  const Windows windows = cut_windows(tokens, tokens, {{}, 4, 2});
  EXPECT_THAT(windows.ids, ElementsAre(0, 1, 2, 3, 2, 3, 4, 5));
  EXPECT_THAT(windows.word_rows, ElementsAre(0, 1, 2, 5, 6, 7));
}

RC_GTEST_PROP(Windows, CarryEveryWordOnceOnItsFirstToken, ()) {
  const auto word_lengths = *rc::gen::container<Ids>(rc::gen::inRange(1, 30));
  const int body = *rc::gen::inRange(1, 40);
  const int overlap = *rc::gen::inRange(0, body);
  Ids firsts(word_lengths.size());
  std::exclusive_scan(word_lengths.begin(), word_lengths.end(), firsts.begin(), 0);
  Ids tokens(std::reduce(word_lengths.begin(), word_lengths.end()));
  std::iota(tokens.begin(), tokens.end(), 0);

  const Windows windows = cut_windows(tokens, firsts, {{{-1}, {-2, -3}}, body, overlap});
  Ids carried;
  for (const int32_t row : windows.word_rows) carried.push_back(windows.ids.at(row));
  RC_ASSERT(carried == firsts);
  int32_t start = 0;
  for (const int32_t length : windows.lengths) {
    RC_ASSERT(length <= body + 3);
    RC_ASSERT(windows.ids.at(start) == -1 && windows.ids.at(start + length - 1) == -3);
    start += length;
  }
  RC_ASSERT(start == std::ssize(windows.ids));
}

}  // namespace
}  // namespace quadriga::tagging

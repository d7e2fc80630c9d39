#include "quadriga/base/threads.h"

#include <gmock/gmock.h>
#include <sched.h>

#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace quadriga {
namespace {

TEST(Threads, EachIndexRunsOnce) {
  for (const size_t count : {0, 1, 7, 1000}) {
    std::vector<int> runs(count);
    for_each_index(count, 3, [&](size_t index) { ++runs[index]; });
    EXPECT_EQ(runs, std::vector<int>(count, 1));
  }
}

TEST(Threads, TheLowestFailureIsRethrownThoughItComesLast) {
  const auto body = [](size_t index) {
    if (index == 5) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (index == 5 || index > 100) throw std::runtime_error(std::to_string(index));
  };
  for (const int threads : {1, 4}) {
    EXPECT_THAT([&] { for_each_index(1000, threads, body); },
                testing::ThrowsMessage<std::runtime_error>(testing::StrEq("5")));
  }
}

TEST(Threads, UsableCoresFollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}

}  // namespace
}  // namespace quadriga

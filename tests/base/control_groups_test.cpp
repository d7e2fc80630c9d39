#include "quadriga/base/control_groups.h"

#include "tests/support/scratch.h"

namespace quadriga {
namespace {

class ControlGroups : public ScratchTest {
 protected:
  void put(const std::string& name, const std::string& text) {
    fs::create_directories((folder_ / name).parent_path());
    write_file(folder_ / name, text);
  }
};

TEST_F(ControlGroups, TheTightestLimitCountsAndCachedFilesAreFree) {
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/memory.max", "1000\n");
  put("sys/fs/cgroup/job/memory.current", "900\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 300\nactive_file 200\ninactive_file 400\n");
  put("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(control_groups::free_memory(folder_), 700);
  EXPECT_EQ(control_groups::cores(folder_), 1.5);
}

// Inside such a container the path is the host's, and the group is mounted at the root.
TEST_F(ControlGroups, VersionOne) {
  put("proc/self/cgroup", "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n");
  put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(control_groups::free_memory(folder_), 600);
  EXPECT_EQ(control_groups::cores(folder_), std::nullopt);
}

}  // namespace
}  // namespace quadriga

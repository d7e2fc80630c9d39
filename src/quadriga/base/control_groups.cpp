#include "quadriga/base/control_groups.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace quadriga::control_groups {
namespace {

namespace fs = std::filesystem;

// Lines are "id:controllers:path"; that of version 2 names no controller.
std::vector<fs::path> groups_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> groups;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    const bool is_named = ("," + controllers + ",").contains("," + controller + ",");
    if (!controllers.empty() && !is_named) continue;
    groups.push_back(root / "sys/fs/cgroup" / controllers);
    for (const fs::path& name : fs::path(path).relative_path())
      groups.push_back(groups.back() / name);
  }
  return groups;
}

// No limit is spelt "max" in version 2 and -1 in version 1.
std::optional<double> cores_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

std::optional<int64_t> free_memory_in(const fs::path& group) {
  const bool is_old = fs::exists(group / "memory.limit_in_bytes");
  int64_t limit = 0;
  int64_t used = 0;
  if (!(std::ifstream(group / (is_old ? "memory.limit_in_bytes" : "memory.max")) >> limit))
    return {};
  std::ifstream(group / (is_old ? "memory.usage_in_bytes" : "memory.current")) >> used;

  const std::string prefix = is_old ? "total_" : "";
  std::ifstream counts(group / "memory.stat");
  std::string name;
  for (int64_t bytes = 0; counts >> name >> bytes;) {
    if (name == prefix + "active_file" || name == prefix + "inactive_file") used -= bytes;
  }
  return limit - std::clamp<int64_t>(used, 0, limit);
}

template <class Number>
std::optional<Number> least(const std::vector<fs::path>& groups,
                            std::optional<Number> (*limit_in)(const fs::path&)) {
  std::optional<Number> found;
  for (const fs::path& group : groups) {
    const std::optional<Number> limit = limit_in(group);
    if (limit && (!found || *limit < *found)) found = limit;
  }
  return found;
}

}  // namespace

std::optional<double> cores(const fs::path& root) {
  return least(groups_of(root, "cpu"), cores_in);
}

std::optional<int64_t> free_memory(const fs::path& root) {
  return least(groups_of(root, "memory"), free_memory_in);
}

}  // namespace quadriga::control_groups

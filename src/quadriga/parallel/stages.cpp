#include "quadriga/parallel/stages.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "quadriga/parallel/timetable.h"

namespace quadriga {
namespace {

// For each block, the first of those that must be on its device.
std::vector<size_t> leaders_of(const Model& model) {
  std::vector<size_t> leaders(model.blocks.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  std::map<const Parameter*, size_t> first_users;
  for (size_t block = 0; block < leaders.size(); ++block) {
    for (const auto& parameter : model.blocks[block]->parameters()) {
      const size_t one = leaders[first_users.try_emplace(parameter.get(), block).first->second];
      const size_t other = leaders[block];
      std::ranges::replace(leaders, size_t{std::max(one, other)}, size_t{std::min(one, other)});
    }
  }
  return leaders;
}

struct Load {
  double work = 0;
  int64_t bytes = 0;
};

// Sums of squares over the stages so far, so that the evenest cut has the least.
struct Badness {
  double missing = std::numeric_limits<double>::infinity();
  double time = 0;
  size_t last_start = 0;  // of the last stage's loads

  bool operator<(const Badness& other) const {
    return std::tie(missing, time) < std::tie(other.missing, other.time);
  }
};

// The stage of each load. No stage is empty while there are loads left.
std::vector<size_t> partition(const std::vector<Load>& loads, const std::vector<StageRoom>& rooms) {
  const size_t stages = std::min(rooms.size(), loads.size());
  // best[stages used][loads placed]
  std::vector best(stages + 1, std::vector<Badness>(loads.size() + 1));
  best[0][0].missing = 0;
  for (size_t stage = 0; stage < stages; ++stage) {
    for (size_t start = 0; start < loads.size(); ++start) {
      const Badness& before = best[stage][start];
      Load sum;
      for (size_t end = start + 1; end <= loads.size(); ++end) {
        sum = {sum.work + loads[end - 1].work, sum.bytes + loads[end - 1].bytes};
        const auto over = static_cast<double>(std::max<int64_t>(sum.bytes - rooms[stage].bytes, 0));
        const double time = sum.work / rooms[stage].speed;
        const Badness total{before.missing + over * over, before.time + time * time, start};
        best[stage + 1][end] = std::min(best[stage + 1][end], total);
      }
    }
  }
  std::vector<size_t> result(loads.size());
  for (size_t stage = stages, end = loads.size(); stage > 0; --stage) {
    const size_t start = best[stage][end].last_start;
    for (; end > start; --end) result[end - 1] = stage - 1;
  }
  return result;
}

}  // namespace

std::vector<size_t> cut_into_stages(const Model& model, const std::vector<StageRoom>& stages,
                                    const std::function<int64_t(const Parameter&)>& bytes_of) {
  const std::vector<size_t> leaders = leaders_of(model);
  const std::vector<BlockWork> work = work_of_blocks(model, false);
  std::vector<Load> loads;
  std::vector<size_t> load_of(leaders.size());
  std::map<const Parameter*, size_t> parameter_loads;
  for (size_t block = 0; block < leaders.size(); ++block) {
    load_of[block] = leaders[block] == block ? loads.size() : load_of[leaders[block]];
    Load& load = leaders[block] == block ? loads.emplace_back() : loads[load_of[block]];
    load.work += work[block].forward + work[block].backward.value_or(0);
    for (const auto& parameter : model.blocks[block]->parameters()) {
      parameter_loads[parameter.get()] = load_of[block];
    }
  }
  for (const auto& [parameter, load] : parameter_loads) loads[load].bytes += bytes_of(*parameter);

  const std::vector<size_t> stage_of_load = partition(loads, stages);
  for (size_t& entry : load_of) entry = stage_of_load[entry];
  return load_of;
}

}  // namespace quadriga

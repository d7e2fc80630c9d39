#include "quadriga/train/plan/pace.h"

#include <cmath>

#include "quadriga/parallel/timetable.h"

namespace quadriga {
namespace {

constexpr double kCoreSpeed = 4e10;
constexpr double kGpuSpeed = 5e12;
constexpr double kGainOf16Bits = 4;

// Bytes a second.
constexpr double kHostMemory = 2e10;
constexpr double kGpuMemory = 5e11;
constexpr double kBus = 1e10;
constexpr double kThroughHosts = 1.5e9;

constexpr double kFloat = sizeof(float);
constexpr double kPassesOfUpdate = 7;  // it reads four tensors, and writes three
constexpr double kPassesOfOffload = 3;
// A run that does not train is timed on so many tokens.
constexpr double kEvaluatedTokens = 1e6;

double bytes_a_second(const std::vector<Seat>& seats) {
  const bool is_direct = std::ranges::all_of(seats, [&](const Seat& seat) {
    return !seat.device.is_host() && seat.machine == seats.front().machine;
  });
  return is_direct ? kBus : kThroughHosts;
}

// What each worker sends in a step, if there are very many workers.
double bytes_sent(Sharding sharding, double trained, double all, double rounds) {
  if (sharding == Sharding::kWeights) return rounds * (trained + 2 * all);
  return trained * (sharding == Sharding::kGradients ? rounds + 1 : 2);
}

}  // namespace

double speed_of(const Seat& seat, c10::ScalarType product_type) {
  if (seat.device.is_host()) return kCoreSpeed * seat.threads;
  return kGpuSpeed * (product_type == c10::kFloat ? 1 : kGainOf16Bits);
}

int64_t break_even_tokens(const DeviceInfo& device) { return device.is_host() ? 32 : 512; }

double seconds_for_step(const Model& model, const Workload& workload,
                        const std::vector<Seat>& seats, const std::vector<double>& speeds,
                        const Plan& plan) {
  const Layout& layout = plan.layout;
  const DeviceInfo& device = seats.front().device;
  const double workers = static_cast<double>(seats.size()) / plan.stages;
  const auto piece =
      static_cast<double>(workload.trains() ? plan.piece_tokens : plan.evaluation_tokens);
  const double examples = workload.trains() ? std::ceil(workload.examples() / workers) : 1;
  const double tokens = workload.trains() ? examples * workload.tokens() / workload.examples()
                                          : kEvaluatedTokens / workers;
  const double pieces =
      std::clamp(std::ceil(tokens / piece), 1.0, workload.trains() ? examples : tokens);

  // Beyond a few pieces a pipeline is in its steady state.
  const size_t played = std::min(static_cast<size_t>(pieces), 4 * layout.in_flight);
  const size_t overlapping = workload.trains() ? layout.in_flight : 1;
  Layout order = layout;
  order.in_flight = overlapping;
  double seconds = Timetable::of(model, order, played, speeds).duration * pieces /
                   static_cast<double>(played) *
                   (tokens / pieces + static_cast<double>(break_even_tokens(device)));

  const double all = kFloat * static_cast<double>(model.elements());
  const double trained =
      workload.trains() ? kFloat * static_cast<double>(model.elements(Parameter::Role::kTrained))
                        : 0;
  seconds += (workers - 1) / workers * bytes_sent(layout.sharding, trained, all, pieces) /
             bytes_a_second(seats);

  const double updated = trained / (layout.sharding == Sharding::kNothing ? 1 : workers);
  if (layout.offloads)
    return seconds + updated * (kPassesOfOffload / kBus + kPassesOfUpdate / kHostMemory);
  return seconds +
         updated * kPassesOfUpdate / (device.is_host() ? kHostMemory : kGpuMemory * plan.stages);
}

}  // namespace quadriga

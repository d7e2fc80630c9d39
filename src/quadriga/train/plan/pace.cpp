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

constexpr double kFloatBytes = sizeof(float);
constexpr double kPassesOfUpdate = 7;  // it reads four tensors, and writes three
constexpr double kPassesOfOffload = 3;
constexpr double kForwardShare = 1.0 / 3;
constexpr double kGeneratedTokens = 32;  // for each example, and each is a pass through the model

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

double seconds_for_step(const Situation& situation, const std::vector<double>& speeds,
                        const Plan& plan) {
  const Model& model = situation.job.model;
  const Workload& workload = situation.workload;
  const Layout& layout = plan.layout;
  const DeviceInfo& device = situation.seats.front().device;
  const double workers = static_cast<double>(situation.seats.size()) / plan.stages;
  const auto computing = [&](double tokens, double pieces) {
    // Beyond a few pieces a pipeline is in its steady state.
    const double played = std::min(pieces, static_cast<double>(4 * layout.in_flight));
    return Timetable::of(model, layout, static_cast<size_t>(played), speeds).duration * pieces /
           played * (tokens / pieces + static_cast<double>(break_even_tokens(device)));
  };
  const auto sending = [&](double bytes) {
    return (workers - 1) / workers * bytes / bytes_a_second(situation.seats);
  };
  const double all = kFloatBytes * static_cast<double>(model.elements());

  const double evaluated = workload.evaluated_tokens() / workers;
  const double evaluated_pieces = evaluated / static_cast<double>(plan.evaluation_tokens);
  const double passes = situation.job.generates ? kGeneratedTokens : 1;
  double seconds =
      computing(1, 1) / static_cast<double>(break_even_tokens(device)) * evaluated * kForwardShare;
  if (layout.sharding == Sharding::kWeights) seconds += sending(evaluated_pieces * passes * all);
  if (!workload.trains()) return seconds;

  const double examples = std::ceil(workload.examples() / workers);
  const double tokens = examples * workload.tokens() / workload.examples();
  const double pieces =
      std::clamp(std::ceil(tokens / static_cast<double>(plan.piece_tokens)), 1.0, examples);
  const double trained =
      kFloatBytes * static_cast<double>(model.elements(Parameter::Role::kTrained));
  seconds += computing(tokens, pieces) + sending(bytes_sent(layout.sharding, trained, all, pieces));

  double updated = trained;
  if (layout.sharding != Sharding::kNothing) {
    if (situation.optimiser.is_adafactor()) {
      seconds += sending(trained);
    } else {
      updated /= workers;
    }
  }
  if (layout.offloads) {
    return seconds + updated * (kPassesOfOffload / kBus + kPassesOfUpdate / kHostMemory);
  }
  return seconds +
         updated * kPassesOfUpdate / (device.is_host() ? kHostMemory : kGpuMemory * plan.stages);
}

}  // namespace quadriga

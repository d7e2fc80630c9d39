#include "quadriga/train/plan/fitter.h"

#include <bit>
#include <cmath>
#include <ranges>

#include "quadriga/optim/rules.h"
#include "quadriga/parallel/stages.h"
#include "quadriga/train/plan/pace.h"

namespace quadriga {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kHostActivationBytes = int64_t{3} << 28;
// On the host, pieces are no smaller than the first without need. Past the others, nothing is
// gained.
constexpr int64_t kFewestHostTokens = 512;
constexpr int64_t kMostHostTokens = 4096;
constexpr int64_t kMostTokens = 32768;
// Generation is not rehearsed. Its pieces are sized as if they kept activations, and on an
// accelerator so many times over.
constexpr int64_t kGenerationMargin = 4;
// A piece is of a good size if it is so many times the size that breaks even.
constexpr int64_t kGoodPiece = 8;
constexpr int kMostCuts = 3;
// On activations. Which pieces in flight together are the heaviest is harder to tell than which one
// is.
constexpr double kPipelineSlack = 0.04;

// To three binary digits.
int64_t round_down(int64_t tokens) {
  const auto bits = static_cast<uint64_t>(std::max<int64_t>(tokens, 1));
  const auto spare = std::max<int>(static_cast<int>(std::bit_width(bits)) - 3, 0);
  return static_cast<int64_t>(bits >> spare << spare);
}

int64_t share_of(int64_t bytes, double share) {
  return std::llround(static_cast<double>(bytes) * share);
}

// Of `limit`, what is left once the reserve is taken.
int64_t usable(int64_t limit, double slack) { return share_of(limit, 1 / (1 + slack)); }

}  // namespace

Fitter::Fitter(const Situation& situation, Plan choice)
    : situation_(situation),
      model_(situation.job.model),
      plan_(std::move(choice)),
      workers_(static_cast<int>(situation.seats.size()) / plan_.stages),
      pools_(pools_of(situation.seats, plan_.stages, plan_.layout.offloads)),
      taken_(plan_.stages) {
  for (int stage = 0; stage < plan_.stages; ++stage) {
    speeds_.push_back(speed_of(situation.seats[stage], type_on(stage)));
  }
  cut_stages();
  plan_.evaluation_tokens = plan_.piece_tokens = most_tokens();
  if (plan_.layout.in_flight > 1 && !situation.asked.micro_batch_tokens)
    choose_overlapping_pieces();
}

double Fitter::seconds() const { return seconds_for_step(situation_, speeds_, plan_); }

bool Fitter::has_good_pieces() const {
  return !was_cut_ ||
         plan_.piece_tokens >= kGoodPiece * break_even_tokens(situation_.seats[0].device);
}

bool Fitter::holds_its_state() {
  budget({}, {});
  return plan_.fits();
}

bool Fitter::fit() {
  if (!holds_its_state()) return false;
  const int64_t wanted = plan_.piece_tokens;
  const int64_t to_evaluate = plan_.evaluation_tokens = evaluation_tokens();
  if (!try_pieces(wanted)) {
    // Training comes first, and must not be cut finer for the sake of an evaluation.
    plan_.evaluation_tokens = 1;
    if (!try_pieces(wanted) && !find_smaller_pieces()) return false;
    enlarge_evaluation(to_evaluate);
  }
  leave_room_for_longer_steps();
  return true;
}

const Plan& Fitter::one_example_at_a_time() {
  plan_.evaluation_tokens = 1;
  try_pieces(1);
  return plan_;
}

c10::ScalarType Fitter::type_on(size_t seat) const {
  return product_type(model_, situation_.seats[seat].device, situation_.precision);
}

int64_t Fitter::bytes_for_token() const {
  return std::max<int64_t>(model_.cost({1, 1}).kept_elements, 1) * kFloat;
}

int64_t Fitter::most_tokens() const {
  if (const std::optional<int64_t> asked = situation_.asked.micro_batch_tokens) return *asked;
  const auto is_host = [](const Seat& seat) { return seat.device.is_host(); };
  if (std::ranges::none_of(situation_.seats, is_host)) return kMostTokens;
  // Each piece has collectives of its own.
  if (plan_.layout.sharding >= Sharding::kGradients) return kMostHostTokens;
  return std::clamp(kHostActivationBytes / bytes_for_token() / 64 * 64, kFewestHostTokens,
                    kMostHostTokens);
}

// Stages overlap only if a step has several pieces.
void Fitter::choose_overlapping_pieces() {
  std::pair best{seconds(), plan_.piece_tokens};
  while (plan_.piece_tokens > 1) {
    plan_.piece_tokens = round_down(plan_.piece_tokens - 1);
    if (const double time = seconds(); time < best.first) best = {time, plan_.piece_tokens};
  }
  plan_.piece_tokens = best.second;
}

int64_t Fitter::state_bytes(const Parameter& parameter) const {
  const Layout& layout = plan_.layout;
  const auto width = static_cast<int64_t>(c10::elementSize(layout.storage_type(parameter)));
  if (!situation_.workload.trains() || parameter.role() != Parameter::Role::kTrained) {
    return parameter.elements() * width;
  }
  const int64_t state =
      layout.offloads ? 0 : optimiser_state_elements(parameter, situation_.optimiser);
  const bool is_sharded =
      layout.sharding != Sharding::kNothing && !situation_.optimiser.is_adafactor();
  return kFloat * (2 * parameter.elements() + state / (is_sharded ? workers_ : 1));
}

// Returns whether the cut has changed.
bool Fitter::cut_stages() {
  if (plan_.stages == 1) return false;
  std::vector<StageRoom> rooms(plan_.stages, {.bytes = INT64_MAX});
  for (const Pool& pool : pools_ | std::views::join) {
    for (const size_t stage : pool.stages) {
      const int64_t room =
          (usable(pool.limit, pool.slack) - taken_[stage]) / std::ssize(pool.stages);
      rooms[stage] = {speeds_[stage], std::min(rooms[stage].bytes, room)};
    }
  }
  const std::vector<size_t> cut =
      cut_into_stages(model_, rooms, [&](const Parameter& one) { return state_bytes(one); });
  return std::exchange(plan_.layout.stages_of_blocks, cut) != cut;
}

Rehearsal::Cast Fitter::cast_of(int worker) const {
  Rehearsal::Cast cast{.pools_of_stages = std::vector<size_t>(plan_.stages)};
  for (const Pool& pool : pools_[worker]) {
    for (const size_t stage : pool.stages) cast.pools_of_stages[stage] = cast.pools.size();
    cast.pools.push_back(pool.kind);
  }
  std::vector<DeviceInfo> devices;
  for (int seat = worker * plan_.stages; seat < (worker + 1) * plan_.stages; ++seat) {
    cast.product_types.push_back(type_on(seat));
    devices.push_back(situation_.seats[seat].device);
  }
  cast.flash_attention = situation_.precision.uses_flash_attention_on(devices);
  return cast;
}

void Fitter::budget(const Heaviest& training, const Steps& evaluation) {
  const Rehearsal rehearsal{situation_.job,       plan_.layout, workers_,
                            situation_.optimiser, training,     evaluation};
  std::map<Rehearsal::Cast, std::vector<Holdings>> played;
  plan_.budgets.clear();
  slacks_.clear();
  for (int worker = 0; worker < workers_; ++worker) {
    const Rehearsal::Cast cast = cast_of(worker);
    if (!played.contains(cast)) played[cast] = rehearsal.play(cast);
    auto next = played[cast].begin();
    for (const Pool& pool : pools_[worker]) {
      Holdings holdings = *next++;
      if (plan_.layout.in_flight > 1)
        holdings.activations += share_of(holdings.activations, kPipelineSlack);
      const bool is_host = pool.kind == c10::kCPU;
      // Gathered weights come and go among the activations, and leave wide gaps in the heap.
      if (is_host && plan_.layout.sharding == Sharding::kWeights) {
        holdings.activations += std::min(holdings.activations / 2, holdings.total() / 10);
      }
      plan_.budgets.push_back({worker, pool.name, is_host, pool.stages, holdings,
                               share_of(holdings.total(), pool.slack), pool.limit, pool.runtime});
      slacks_.push_back(pool.slack);
    }
  }
}

// The least over the devices that compute.
double Fitter::least_of(const std::function<double(size_t budget, int64_t room)>& figure) const {
  double least = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < plan_.budgets.size(); ++i) {
    const Budget& one = plan_.budgets[i];
    if (one.stages.empty()) continue;
    least = std::min(least, figure(i, usable(one.limit, slacks_[i]) - one.holdings.resting()));
  }
  return least;
}

int64_t Fitter::evaluation_tokens() const {
  const double fitting = least_of([&](size_t i, int64_t room) {
    const int64_t each = bytes_for_token() * (plan_.budgets[i].is_host ? 1 : kGenerationMargin);
    return static_cast<double>(room) * plan_.stages / static_cast<double>(each);
  });
  const bool is_enough =
      situation_.asked.micro_batch_tokens || fitting >= static_cast<double>(most_tokens());
  return is_enough ? most_tokens() : round_down(std::llround(fitting));
}

// A pipeline is cut again for what its stages turn out to need.
bool Fitter::try_pieces(int64_t tokens) {
  plan_.piece_tokens = tokens;
  if (model_.is_foreign) return holds_its_state();
  const Workload& workload = situation_.workload;
  const Steps evaluation = workload.heaviest_to_evaluate(workers_, plan_.evaluation_tokens);
  for (int cuts = 1;; ++cuts) {
    const Heaviest& heaviest = workload.heaviest(workers_, tokens, plan_.layout);
    largest_piece_ = heaviest.piece_tokens;
    budget(heaviest, evaluation);
    if (plan_.fits() || cuts == kMostCuts) return plan_.fits();
    for (const Budget& one : plan_.budgets) {
      for (const size_t stage : one.stages) taken_[stage] = one.holdings.activations;
    }
    if (!cut_stages()) return false;
  }
}

// Memory is about linear in a piece's size, so it starts from between two that are known.
bool Fitter::find_smaller_pieces() {
  was_cut_ = true;
  const Plan large = plan_;
  const int64_t most = std::min(largest_piece_, plan_.piece_tokens);
  if (!one_example_at_a_time().fits()) return false;
  const int64_t fewest = largest_piece_;
  const double share = least_of([&](size_t i, int64_t room) {
    const int64_t low = plan_.budgets[i].holdings.activations;
    const int64_t growth = std::max<int64_t>(large.budgets[i].holdings.activations - low, 1);
    return std::min(static_cast<double>(room - low) / static_cast<double>(growth), 1.0);
  });
  int64_t tokens = fewest + std::llround(share * static_cast<double>(most - fewest));
  for (tokens = round_down(std::min(tokens, most)); tokens > 1;
       tokens = round_down(tokens * 3 / 4)) {
    if (try_pieces(tokens)) return true;
  }
  return one_example_at_a_time().fits();
}

void Fitter::enlarge_evaluation(int64_t most) {
  const std::vector<Budget> before = plan_.budgets;
  for (int64_t tokens = most; tokens > 1; tokens = round_down(tokens / 2)) {
    budget({}, situation_.workload.heaviest_to_evaluate(workers_, tokens));
    if (!plan_.fits()) continue;
    plan_.evaluation_tokens = tokens;
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i].peak() > plan_.budgets[i].peak()) plan_.budgets[i] = before[i];
    }
    return;
  }
  plan_.budgets = before;
}

// Steps that were not seen may have larger pieces, up to the limit.
void Fitter::leave_room_for_longer_steps() {
  if (!situation_.workload.trains() || largest_piece_ >= plan_.piece_tokens) return;
  const double fitting = least_of([&](size_t i, int64_t room) {
    const int64_t held = std::max<int64_t>(plan_.budgets[i].holdings.activations, 1);
    return static_cast<double>(largest_piece_) * static_cast<double>(room) /
           static_cast<double>(held);
  });
  if (fitting >= static_cast<double>(plan_.piece_tokens)) return;
  plan_.piece_tokens = std::max(round_down(std::llround(fitting)), largest_piece_);
}

}  // namespace quadriga

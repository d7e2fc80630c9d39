#include "quadriga/train/plan/choices.h"

#include <set>

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using enum Sharding;

std::vector<int> stage_counts(const Situation& situation) {
  const LayoutOptions& asked = situation.asked;
  if (situation.job.model.is_foreign) return {1};
  std::vector<int> possible;
  for (int stages = 1; stages <= std::ssize(situation.seats); ++stages) {
    if (stages > asked.pipeline_stages.value_or(stages)) break;
    if (can_form_pipelines(situation.seats, stages)) possible.push_back(stages);
  }
  if (asked.pipeline_stages || asked.model_parallel || possible.size() == 1)
    return {possible.back()};
  if (asked.strategy == "pipeline") return {possible.begin() + 1, possible.end()};
  return asked.strategy == "auto" ? possible : std::vector{1};
}

std::vector<Sharding> shardings(const Situation& situation, int stages) {
  const std::string& strategy = situation.asked.strategy;
  if (std::ssize(situation.seats) == stages) return {kNothing};
  if (situation.job.model.is_foreign) {
    if (!situation.workload.trains()) return {kNothing};
    if (strategy.starts_with("zero")) return {kOptimiser};
    return strategy == "data" ? std::vector{kNothing} : std::vector{kNothing, kOptimiser};
  }
  if (strategy == "zero3") return {kWeights};
  if (!situation.workload.trains()) {
    return strategy == "auto" && stages == 1 ? std::vector{kNothing, kWeights}
                                             : std::vector{kNothing};
  }
  if (strategy == "zero1") return {kOptimiser};
  if (strategy == "zero2") return {kGradients};
  if (strategy != "auto") return {kNothing};
  // With several pieces in flight, gradients and weights are in use all the time.
  std::vector all{kNothing, kOptimiser, kGradients, kWeights};
  if (stages > 1) all.resize(2);
  if (situation.optimiser.is_adafactor()) std::erase(all, kOptimiser);  // its state is not sharded
  return all;
}

std::vector<bool> either(std::optional<bool> asked, bool is_possible) {
  if (!is_possible) return {false};
  return asked ? std::vector{*asked} : std::vector{false, true};
}

// As many pieces as keep the stages busy, or else one, which takes the least memory.
std::set<size_t, std::greater<>> flights(const Situation& situation, int stages) {
  std::set<std::string> devices;
  for (int stage = 0; stage < stages; ++stage) devices.insert(situation.seats[stage].device.uuid);
  return {situation.workload.trains() ? devices.size() : 1, 1};
}

bool has_accelerator(const Situation& situation) {
  return std::ranges::any_of(situation.seats,
                             [](const Seat& seat) { return !seat.device.is_host(); });
}

// Workers exchange the base under ZeRO-3, so all hold it in one type.
c10::ScalarType base_type(const Situation& situation) {
  std::set<c10::ScalarType> types;
  for (const Seat& seat : situation.seats) {
    types.insert(product_type(situation.job.model, seat.device, situation.precision));
  }
  return types.size() == 1 ? *types.begin() : c10::kFloat;
}

}  // namespace

std::vector<Plan> choices_in(const Situation& situation) {
  const LayoutOptions& asked = situation.asked;
  const bool trains = situation.workload.trains();
  const bool can_offload =
      trains && has_accelerator(situation) && !situation.optimiser.is_adafactor();
  const bool can_recompute = trains && !situation.job.model.is_foreign;
  const c10::ScalarType base = base_type(situation);
  if (situation.seats.front().device.is_lazy()) return {{Layout{.base_type = base}}};
  std::vector<Plan> all;
  for (const bool offloads : either(asked.offload, can_offload)) {
    for (const bool recomputes : either(asked.gradient_checkpointing, can_recompute)) {
      for (const int stages : stage_counts(situation)) {
        for (const Sharding sharding : shardings(situation, stages)) {
          for (const size_t in_flight : flights(situation, stages)) {
            Layout layout{sharding, {}, in_flight, recomputes, offloads, base};
            all.push_back({std::move(layout), stages});
          }
        }
      }
    }
  }
  return all;
}

std::vector<std::string> options_not_met(const Situation& situation, const Plan& plan) {
  const LayoutOptions& asked = situation.asked;
  const auto devices = std::ssize(situation.seats);
  std::vector<std::string> lines;
  if (situation.seats.front().device.is_lazy()) {
    if (asked.asks_for_pipeline() || asked.strategy.starts_with("zero") || asked.offload == true ||
        asked.gradient_checkpointing == true) {
      lines.emplace_back(
          "On XLA each device holds the whole model: it is not split, sharded or offloaded, and "
          "the compiler decides what to recompute");
    }
    return lines;
  }
  if (situation.job.model.is_foreign &&
      (asked.asks_for_pipeline() || asked.strategy == "zero2" || asked.strategy == "zero3" ||
       asked.gradient_checkpointing == true || asked.micro_batch_tokens)) {
    lines.emplace_back(
        "This module is one block: it is not split, sharded beyond zero1 or recomputed, and its "
        "pieces follow --per_device_train_batch_size");
  } else if (asked.asks_for_pipeline() && plan.stages < asked.pipeline_stages.value_or(2)) {
    lines.push_back(cat(
        plan.stages == 1 ? "There is no pipeline" : cat("A pipeline has ", plan.stages, " stages"),
        ": the run has ", counted(devices, "device"),
        devices == 1 ? ""
                     : ". Its stages must divide those evenly, and be visible to one process"));
  }
  if (asked.strategy.starts_with("zero") && plan.layout.sharding == kNothing) {
    lines.push_back(cat("--strategy ", asked.strategy, " has nothing to share out ",
                        devices == plan.stages ? "with one worker" : "without training"));
  }
  if (asked.offload == true && !plan.layout.offloads && situation.workload.trains()) {
    lines.emplace_back(has_accelerator(situation)
                           ? "--offload has no effect on Adafactor, whose state is small"
                           : "--offload has no effect on the CPU");
  }
  return lines;
}

}  // namespace quadriga

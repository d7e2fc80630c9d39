#include "quadriga/train/plan/report.h"

#include <iomanip>

#include "quadriga/base/error.h"
#include "quadriga/base/sizes.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/plan/planner.h"

namespace quadriga {
namespace {

using Lines = std::vector<std::string>;

std::string name_of(c10::ScalarType type) {
  if (type == c10::kFloat) return "fp32";
  return type == c10::kHalf ? "fp16" : "bf16";
}

std::string describe(const Seat& seat, c10::ScalarType type) {
  const DeviceInfo& device = seat.device;
  const std::string details = device.is_host()
                                  ? cat(counted(seat.threads, "thread"), ", ", seat.kernels)
                                  : cat(device.model, ", ", size_text(device.usable_memory()));
  return cat(device.name, " (", details, ", ", name_of(type), ")");
}

// What the user would not expect of this device; empty if there is nothing.
std::string note_on(const DeviceInfo& device, const Situation& situation) {
  const PrecisionOptions& precision = situation.precision;
  const c10::ScalarType type = product_type(situation.job.model, device, precision);
  if (type != precision.type_on(device)) {
    return cat("This model overflows in fp16, so it computes in ", name_of(type));
  }
  if (device.is_lazy() && precision.fp16) return "On XLA, --fp16 computes in bf16";
  if (type != c10::kFloat || (!precision.bf16 && !precision.fp16)) return {};
  if (device.is_host()) {
    return cat(precision.bf16 ? "--bf16" : "--fp16",
               " has no effect on the CPU, which computes in fp32");
  }
  return cat(device.model, " has no bf16, and computes in fp32; --fp16 is faster there");
}

std::string flags_of(const Situation& situation, const Plan& plan) {
  const int64_t tokens = situation.workload.trains() ? plan.piece_tokens : plan.evaluation_tokens;
  return cat("--strategy ", plan.strategy(),
             plan.stages > 1 ? cat(" --pipeline_stages ", plan.stages) : "",
             plan.layout.recomputes ? " --gradient_checkpointing" : "",
             plan.layout.offloads ? " --offload" : "",
             situation.job.model.is_foreign
                 ? ", without the module's activations and frozen weights"
                 : cat(" --micro_batch_tokens ", tokens));
}

std::vector<size_t> blocks_in(const Budget& budget, const Layout& layout, size_t blocks) {
  std::vector<size_t> held;
  for (size_t block = 0; block < blocks; ++block) {
    if (std::ranges::contains(budget.stages, layout.stage_of(block))) held.push_back(block);
  }
  return held;
}

// "0-5, 14, 28"
std::string as_ranges(const std::vector<size_t>& numbers) {
  Lines ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(last == first ? cat(numbers[first]) : cat(numbers[first], "-", numbers[last]));
  }
  return ranges.empty() ? "none" : join(ranges);
}

Lines table_of(const Situation& situation, const Plan& plan, size_t most_devices) {
  const auto row = [](const std::string& device, const Lines& sizes, const std::string& blocks) {
    std::string line = cat("  ", std::left, std::setw(7), device);
    for (const std::string& size : sizes) line += cat(std::setw(12), size);
    return cat(line, "  ", blocks);
  };
  Lines lines{row("", {"weights", "gradients", "optimiser", "activations", "reserve", "headroom"},
                  "blocks")};
  for (const Budget& budget : plan.budgets) {
    if (lines.size() > most_devices) {
      lines.push_back(cat("  and ", plan.budgets.size() - most_devices, " more"));
      break;
    }
    const Holdings& held = budget.holdings;
    Lines sizes;
    for (const int64_t bytes : {held.weights, held.gradients, held.optimiser, held.activations,
                                budget.reserve, budget.headroom()}) {
      sizes.push_back(bytes == 0 ? "0" : (bytes < 0 ? "-" : "") + size_text(std::abs(bytes)));
    }
    const size_t blocks = situation.job.model.blocks.size();
    lines.push_back(row(budget.device, sizes, as_ranges(blocks_in(budget, plan.layout, blocks))));
  }
  return lines;
}

// The same machine with more of its first device.
std::vector<Seat> more_like(const Seat& seat, size_t count) {
  std::vector<Seat> seats(count, seat);
  for (size_t i = 0; i < count; ++i) {
    seats[i].device.uuid = cat("another ", i);
    seats[0].visible.push_back(seats[i].device.uuid);
  }
  return seats;
}

Lines what_would_fit(const Situation& situation, const Budget& tightest) {
  constexpr size_t kMostOnAMachine = 8;
  const auto fits = [&](const LayoutOptions& asked, std::vector<Seat> seats) {
    Situation other = situation;
    other.asked = asked;
    other.seats = std::move(seats);
    return anything_fits(other);
  };
  Lines ways;
  const LayoutOptions& asked = situation.asked;
  const bool is_bound = asked.strategy != "auto" || asked.model_parallel || asked.pipeline_stages ||
                        asked.offload == false || asked.gradient_checkpointing == false;
  if (is_bound && fits({}, situation.seats))
    ways.emplace_back("here with the layout left to the planner");
  ways.push_back(cat("with ", size_text(tightest.peak()), " free on ", tightest.device));

  const Seat& first = situation.seats.front();
  if (first.device.is_host()) {
    if (!first.device.cap)
      ways.emplace_back("with --device_memory, if the machine can give more than it shows as free");
    return ways;
  }
  size_t enough = 0;
  for (size_t count = kMostOnAMachine; count > situation.seats.size(); count /= 2) {
    const std::vector<Seat> more = more_like(first, count);
    if (!fits({.strategy = "zero3"}, more) && !fits({.model_parallel = true}, more)) break;
    enough = count;
  }
  if (enough > 0) ways.push_back(cat("on ", enough, " such devices"));
  if (fits({}, {first.host()})) ways.emplace_back("with --devices cpu and no --device_memory");
  return ways;
}

}  // namespace

Lines describe(const Situation& situation, const Plan& plan, size_t most_devices) {
  const Model& model = situation.job.model;
  Lines devices;
  Lines notes = options_not_met(situation, plan);
  for (const Seat& seat : situation.seats) {
    devices.push_back(describe(seat, product_type(model, seat.device, situation.precision)));
    const std::string note = note_on(seat.device, situation);
    if (!note.empty() && !std::ranges::contains(notes, note)) notes.push_back(note);
  }
  const int64_t workers = std::ssize(situation.seats) / plan.stages;
  Lines lines{cat(counted(model.elements(), "parameter"), ", ", counted(workers, "worker"),
                  workers == 1 ? "" : situation.network, ": ", join_some(devices))};
  lines.append_range(notes);
  const bool trains = situation.workload.trains();
  if (const int64_t trained = model.elements(Parameter::Role::kTrained);
      trains && trained < model.elements()) {
    lines.push_back(cat("Training ", counted(trained, "parameter"), " of those"));
  }
  lines.push_back("Layout: " + flags_of(situation, plan));
  lines.append_range(table_of(situation, plan, most_devices));
  return lines;
}

Json describe_as_json(const Situation& situation, const Plan& plan) {
  const Model& model = situation.job.model;
  Json devices = Json::array();
  for (const Budget& budget : plan.budgets) {
    const Holdings& held = budget.holdings;
    devices.push_back({{"worker", budget.worker},
                       {"device", budget.device},
                       {"blocks", blocks_in(budget, plan.layout, model.blocks.size())},
                       {"weights", held.weights},
                       {"gradients", held.gradients},
                       {"optimiser", held.optimiser},
                       {"activations", held.activations},
                       {"reserve", budget.reserve},
                       {"peak", budget.peak()},
                       {"limit", budget.limit},
                       {"headroom", budget.headroom()},
                       {"runtime", budget.runtime}});
  }
  return {{"parameters", model.elements()},
          {"strategy", plan.strategy()},
          {"pipeline_stages", plan.stages},
          {"pieces_in_flight", plan.layout.in_flight},
          {"gradient_checkpointing", plan.layout.recomputes},
          {"offload", plan.layout.offloads},
          {"micro_batch_tokens",
           situation.workload.trains() ? plan.piece_tokens : plan.evaluation_tokens},
          {"devices", devices}};
}

void refuse(const Situation& situation) {
  constexpr size_t kRowsShown = 8;
  const Plan plan = leanest_plan(situation);
  const Budget& tightest = plan.tightest();
  const bool trains = situation.workload.trains();
  throw UserError(
      cat("the model does not fit: ", tightest.device, " needs ", size_text(tightest.peak()),
          " and has ", size_text(tightest.limit), ", so ", size_text(-tightest.headroom()),
          " is missing", "\n  That is with the layout that takes least: ",
          flags_of(situation, plan), "\n", join(table_of(situation, plan, kRowsShown), "\n")),
      cat("It would fit ", join(what_would_fit(situation, tightest), ", or "), ".",
          trains ? " Training less of it (--lora_r, --freeze_embeds) or shorter examples take less."
                 : ""));
}

}  // namespace quadriga

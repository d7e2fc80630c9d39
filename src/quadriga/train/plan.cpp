#include "quadriga/train/plan.h"

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/sizes.h"
#include "quadriga/base/strings.h"
#include "quadriga/kernels/cpu.h"
#include "quadriga/optim/rules.h"

namespace quadriga {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kHostActivationBytes = int64_t{3} << 28;
// Below the first, reading the weights starts to cost more than using them. Past the others,
// nothing is gained.
constexpr int64_t kFewestTokens = 512;
constexpr int64_t kMostHostTokens = 4096;
constexpr int64_t kMostTokens = 32768;
// The plain twins keep about twice what the kernels do, and the allocator needs slack. A piece that
// still does not fit is cut finer.
constexpr int64_t kAcceleratorMargin = 4;

// Weights, and in training their gradients and the optimiser's state.
int64_t state_bytes(const Model& model, const OptimiserOptions* optimiser) {
  int64_t bytes = 0;
  std::vector<Parameter*> trained;
  for (Parameter* parameter : model.parameters()) {
    bytes += parameter->elements() * parameter->value().element_size();
    if (parameter->role() == Parameter::Role::kTrained) trained.push_back(parameter);
  }
  if (optimiser == nullptr) return bytes;
  return bytes + kFloat * (model.elements(Parameter::Role::kTrained) +
                           optimiser_state_elements(trained, *optimiser));
}

c10::ScalarType product_type(const Model& model, const DeviceInfo& device,
                             const PrecisionOptions& precision) {
  const c10::ScalarType asked = precision.type_on(device);
  if (asked != c10::kHalf || !model.overflows_fp16) return asked;
  return device.has_bf16() ? c10::kBFloat16 : c10::kFloat;
}

int64_t default_piece_tokens(const Model& model, const DeviceInfo& device, int64_t state) {
  const int64_t each = std::max<int64_t>(model.cost({1, 1}).kept_elements, 1) * kFloat;
  const int64_t on_host =
      std::clamp(kHostActivationBytes / each / 64 * 64, kFewestTokens, kMostHostTokens);
  if (device.is_host() && !device.cap) return on_host;

  const int64_t room = device.usable_memory() - state;
  if (room <= 0) {
    throw UserError(cat(device.name, " may hold ", size_text(device.usable_memory()),
                        ", and the model needs over ", size_text(state)),
                    "Use a device with more memory, or --devices cpu.");
  }
  if (device.is_host()) return std::clamp<int64_t>(room / each, 1, on_host);
  return std::clamp<int64_t>(room / each / kAcceleratorMargin, 1, kMostTokens);
}

std::string name_of(c10::ScalarType type) {
  if (type == c10::kFloat) return "fp32";
  return type == c10::kHalf ? "fp16" : "bf16";
}

std::string describe(const DeviceInfo& device, const Plan& plan) {
  const std::string details =
      device.is_host() ? cat(counted(cpu::threads(), "thread"), ", ", cpu::describe_kernels())
                       : cat(device.model, ", ", size_text(device.usable_memory()));
  return cat(device.name, " (", details, ", ", name_of(plan.product_type), ")");
}

// What the user would not expect of this device.
std::vector<std::string> notes_on(const DeviceInfo& device, const PrecisionOptions& precision,
                                  const Plan& plan, bool training) {
  if (plan.product_type != precision.type_on(device)) {
    return {cat("This model overflows in fp16, so it computes in ", name_of(plan.product_type))};
  }
  if (plan.flash_attention && training) {
    return {
        "Flash attention draws its own dropout, so losses on other devices agree on average "
        "only; --full_determinism does without it"};
  }
  if (plan.product_type != c10::kFloat || (!precision.bf16 && !precision.fp16)) return {};
  if (device.is_host()) {
    return {cat(precision.bf16 ? "--bf16" : "--fp16",
                " has no effect on the CPU, which computes in fp32")};
  }
  return {cat(device.model, " has no bf16, and computes in fp32; --fp16 is faster there")};
}

void report(const Model& model, const Team& team, const std::vector<Value>& all) {
  const int64_t workers = team.workers->size();
  if (team.asked > workers) {
    log::info(cat("Asked for ", team.asked, " workers, with ", counted(workers, "device"),
                  ": running on what there is, with the same global batch"));
  }
  if (team.idle_accelerators > 0) {
    log::info(cat(
        "Each rank takes one device, which leaves ", counted(team.idle_accelerators, "device"),
        " idle. Start a rank for each, or give one process a machine --nnodes and --node_rank"));
  }
  std::vector<std::string> devices, notes;
  for (const Value& worker : all) {
    devices.push_back(worker.at("device").as<std::string>());
    for (const Value& note : worker.at("notes").as<Value::List>()) {
      if (std::ranges::count(notes, note.as<std::string>()) == 0)
        notes.push_back(note.as<std::string>());
    }
  }
  log::info(cat(counted(model.elements(), "parameter"), ", ", counted(workers, "worker"),
                team.machines > 1 ? cat(" on ", team.machines, " machines") : "",
                workers == 1 ? ""
                : team.nccl  ? " over NCCL"
                             : " over Gloo",
                ": ", join_some(devices)));
  for (const std::string& note : notes) log::info(note);
}

}  // namespace

Plan make_plan(const Model& model, const Team& team, const PrecisionOptions& precision,
               std::optional<int64_t> piece_tokens, const OptimiserOptions* optimiser) {
  const bool training = optimiser != nullptr;
  const int64_t state = state_bytes(model, optimiser);
  Plan plan{product_type(model, team.device, precision),
            precision.uses_flash_attention_on(team.device), false,
            piece_tokens.value_or(default_piece_tokens(model, team.device, state))};
  const std::vector<Value> all = team.workers->gather(
      Value::Map{{"tokens", plan.piece_tokens},
                 {"fp16", plan.product_type == c10::kHalf},
                 {"device", describe(team.device, plan)},
                 {"notes", Value::list_of(notes_on(team.device, precision, plan, training))}});
  for (const Value& worker : all) {
    plan.piece_tokens = std::min(plan.piece_tokens, worker.at("tokens").as<int64_t>());
    plan.scales_loss |= worker.at("fp16").as<bool>();
  }

  report(model, team, all);
  if (!training) return plan;
  if (const int64_t trained = model.elements(Parameter::Role::kTrained);
      trained < model.elements()) {
    log::info(cat("Training ", counted(trained, "parameter"), " of those"));
  }
  const int64_t kept = model.cost({plan.piece_tokens, plan.piece_tokens}).kept_elements;
  log::info(cat("Memory for each worker: ", size_text(state),
                " of weights, gradients and moments, and about ", size_text(kFloat * kept),
                " of activations (--micro_batch_tokens ", plan.piece_tokens, ")"));
  return plan;
}

}  // namespace quadriga

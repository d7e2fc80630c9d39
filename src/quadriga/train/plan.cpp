#include "quadriga/train/plan.h"

#include <algorithm>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/kernels/cpu.h"

namespace quadriga {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kActivationBytes = int64_t{3} << 28;
// Below the first, reading the weights starts to cost more than using them. Past the second,
// nothing is gained.
constexpr int64_t kFewestTokens = 512;
constexpr int64_t kMostTokens = 4096;

std::string gibibytes(int64_t bytes) {
  return fixed(static_cast<double>(bytes) / (1 << 30), 2) + " GiB";
}

}  // namespace

int64_t default_piece_tokens(const Model& model) {
  const int64_t each = std::max<int64_t>(model.cost({1, 1}).kept_elements, 1) * kFloat;
  return std::clamp(kActivationBytes / each / 64 * 64, kFewestTokens, kMostTokens);
}

void report_plan(const Model& model, const Devices& devices, int64_t piece_tokens, bool training) {
  const int64_t workers = std::ssize(devices.of_worker);
  if (devices.asked > workers) {
    log::info(cat("Asked for ", devices.asked, " workers, with ", counted(workers, "device"),
                  ": running on what there is, with the same global batch"));
  }
  log::info(cat(counted(model.elements(), "parameter"),
                " in fp32 on the CPU: ", counted(workers, "worker"), " of ",
                counted(cpu::threads(), "thread"), ", ", cpu::describe_kernels()));
  if (!training) return;
  log::info(cat("Memory for each worker: ", gibibytes(4 * kFloat * model.elements()),
                " of weights, gradients and moments, and up to ",
                gibibytes(kFloat * model.cost({piece_tokens, piece_tokens}).kept_elements),
                " of activations (--micro_batch_tokens ", piece_tokens, ")"));
}

}  // namespace quadriga

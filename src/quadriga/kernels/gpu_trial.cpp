#include "quadriga/kernels/gpu_trial.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

#include <mutex>

#include "quadriga/base/strings.h"
#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/adamw.h"
#include "quadriga/kernels/cached_attention.h"
#include "quadriga/kernels/crf.h"
#include "quadriga/kernels/cross_entropy.h"
#include "quadriga/kernels/gpu.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/norm.h"
#include "quadriga/kernels/rotary.h"
#include "quadriga/kernels/sample.h"

namespace quadriga::gpu {
namespace {

using Operation = Sample::Operation;

// Those of the commonest models, which then need little more to be compiled.
constexpr int64_t kWidth = 768;
constexpr int64_t kHead = 64;
constexpr AttentionForm kForm{2, 1, kHead, 0.125, true};
// In sequences of 70, 1 and 17: more than one tile, and none that is full.
constexpr int64_t kTokens = 88;

Operation a_product(Sample& sample) {
  const at::Tensor x = sample.wide_input({kTokens, kHead});
  Parameter& weight = sample.parameter({kHead, kHead});
  return [=, &weight] { return linear(x, weight, nullptr); };
}

Operation an_activation(Sample& sample) {
  const at::Tensor x = sample.input({kTokens, kHead});
  const Activate how{.bias = &sample.parameter({kHead}), .dropout = sample.dropout(kTokens, 0.1)};
  return [=] { return activate(x, how); };
}

Operation a_norm(Sample& sample) {
  const at::Tensor x = sample.input({9, kWidth});
  const Residual residual{&sample.parameter({kWidth}), sample.dropout(9, 0.1),
                          sample.wide_input({9, kWidth})};
  const Normalise norm{sample.parameter({kWidth}), &sample.parameter({kWidth}), 1e-5};
  return [=] { return residual_norm(x, residual, norm); };
}

Operation an_attention(Sample& sample) {
  const AttentionInput input{sample.input({kTokens, kForm.width() + 2 * kForm.key_width()}),
                             sample.packing({70, 1, 17})};
  return [=, use = sample.dropout(kTokens, 0.1)] { return attention(input, kForm, use); };
}

Operation a_cached_attention(Sample& sample) {
  const at::Tensor queries = sample.input({4, kForm.width()}).detach();
  const at::Tensor cache = sample.input({kTokens, 2 * kForm.key_width()}).detach();
  const History history{sample.indices({4, 31}, kTokens), sample.indices({4}, 31).add(1)};
  return [=] { return cached_attention(queries, cache, history, kForm); };
}

Operation a_rotation(Sample& sample) {
  const at::Tensor x = sample.input({kTokens, 3 * kHead});
  const at::Tensor waves = sample.wide_input({kTokens, kHead}).detach();
  return [=] { return rotate(x, waves, 2); };
}

Operation a_cross_entropy(Sample& sample) {
  constexpr int64_t kVocabulary = 4501;
  const at::Tensor hidden = sample.wide_input({4, 24}, 0.25);
  const at::Tensor targets = sample.indices({4}, kVocabulary);
  const VocabularyLoss loss{sample.parameter({kVocabulary, 24}), {}, 0.1};
  return [=] {
    const TokenLosses found = projected_cross_entropy(hidden, targets, loss, 64);
    return found.log_probabilities.add(found.sum.div(4));
  };
}

Operation a_crf(Sample& sample) {
  constexpr int64_t kLabels = 9;
  const at::Tensor emissions = sample.wide_input({16, kLabels});
  const at::Tensor tags = sample.indices({16}, kLabels);
  const CrfScores scores{sample.parameter({kLabels}), sample.parameter({kLabels, kLabels}),
                         sample.parameter({kLabels})};
  return
      [=, words = sample.packing({4, 1, 11})] { return crf_loss(emissions, tags, words, scores); };
}

Operation an_update(Sample& sample) {
  return [start = sample.wide_input({4, 2500}).detach().abs()] {
    const std::vector<at::Tensor> rows = start.clone().unbind();
    adamw_update({{rows[0]}, {rows[1]}, {rows[2]}, {rows[3]}}, {0.5, 0.1, 0.2, 0.9, 0.99, 1e-6, 3});
    return at::stack({rows[0], rows[2], rows[3]});
  };
}

constexpr std::pair<const char*, Operation (*)(Sample&)> kTrials[] = {
    {"the matrix product", a_product},
    {"activations", an_activation},
    {"norms", a_norm},
    {"attention", an_attention},
    {"attention in generation", a_cached_attention},
    {"rotary positions", a_rotation},
    {"cross-entropy", a_cross_entropy},
    {"the CRF", a_crf},
    {"AdamW", an_update}};

// Several times what rounding gives.
double tolerance(c10::ScalarType type) {
  if (type == at::kFloat) return 2e-3;  // products may be in TF32
  return type == at::kHalf ? 5e-3 : 3e-2;
}

std::string first_fault(c10::Device device, c10::ScalarType type) {
  const c10::AutoGradMode with_gradients(true);
  for (const auto& [name, prepare] : kTrials) {
    try {
      const double error = Sample::error(device, type, prepare);
      if (error > tolerance(type)) return cat(name, " is off by ", error, " of its result");
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const std::exception& error) {
      return cat(name, " fails (", first_line(error.what()), ")");
    }
  }
  return {};
}

}  // namespace

std::string try_kernels(c10::Device device, c10::ScalarType type) {
  static std::mutex mutex;  // workers may be threads
  const std::scoped_lock lock(mutex);
  if (!has_kernels_for(at::empty({1}, at::device(device).dtype(type)))) return {};
  const std::string fault = first_fault(device, type);
  if (fault.empty()) return {};
  leave_all_to_twins();
  return cat("on ", device, ", Quadriga's kernel for ", fault);
}

}  // namespace quadriga::gpu

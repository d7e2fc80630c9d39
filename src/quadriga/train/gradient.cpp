#include "quadriga/train/gradient.h"

#include <ATen/ops/stack.h>

#include "quadriga/base/error.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// The step's one wait for the device. Unlike devices may round a norm differently, so all take the
// first worker's, and reach the same decision.
Gradient agree(Communicator& workers, const at::Tensor& loss, const at::Tensor& norm,
               double loss_scale) {
  const at::Tensor mine = at::stack({loss, norm.to(loss.device())}).cpu().div(loss_scale);
  const std::vector<Value> all =
      workers.gather(Value::Map{{"loss", mine[0].item<double>()},
                                {"norm", mine[1].item<double>()},
                                {"signal", int64_t{DeferredStops::pending()}}});
  Gradient gradient{.norm = all.front().at("norm").as<double>(), .loss_scale = loss_scale};
  for (const Value& worker : all) {
    gradient.loss += worker.at("loss").as<double>();
    gradient.stop_signal =
        std::max(gradient.stop_signal, static_cast<int>(worker.at("signal").as<int64_t>()));
  }
  return gradient;
}

}  // namespace

Gradient compute_gradient(const Engine& engine, const Optimiser& optimiser, Feed& feed, Step& step,
                          double loss_scale, bool is_last) {
  while (true) {
    Terms counts = engine.task.counts(step.examples);
    for (auto& [term, count] : counts) count /= loss_scale;
    at::Tensor loss;
    try {
      loss = engine.executor.compute_gradients(step.pieces, counts);
    } catch (const PieceTooLarge& error) {
      if (feed.cut_finer(step)) continue;
      throw UserError(
          cat("step ", step.number + 1,
              " has an example that does not fit the device: ", first_line(error.what())),
          "Split long examples, or use a device with more memory.");
    }
    const at::Tensor norm = optimiser.gradient_norm();
    if (!is_last) feed.prepare_next();

    const Gradient gradient = agree(engine.workers, loss, norm, loss_scale);
    const bool overflowed = std::isfinite(gradient.loss) && !gradient.is_finite();
    if (!overflowed || loss_scale == 1) return gradient;
    loss_scale /= 2;
  }
}

}  // namespace quadriga

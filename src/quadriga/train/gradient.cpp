#include "quadriga/train/gradient.h"

#include <ATen/ops/stack.h>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// The step's one wait for the device. All add up the same numbers, and reach the same decision.
Gradient agree(Communicator& workers, const at::Tensor& outcome, double loss_scale) {
  const at::Tensor mine = outcome.cpu();
  const std::vector<Value> all =
      workers.gather(Value::Map{{"loss", mine[0].item<double>()},
                                {"squares", mine[1].item<double>()},
                                {"signal", int64_t{DeferredStops::pending()}}});
  Gradient gradient{.loss_scale = loss_scale};
  double squares = 0;
  for (const Value& worker : all) {
    gradient.loss += worker.at("loss").as<double>() / loss_scale;
    squares += worker.at("squares").as<double>();
    gradient.stop_signal =
        std::max(gradient.stop_signal, static_cast<int>(worker.at("signal").as<int64_t>()));
  }
  gradient.norm = std::sqrt(squares) / loss_scale;
  return gradient;
}

// False if there is no way left.
bool make_room(const Engine& engine, Feed& feed, Step& step) {
  std::optional<std::string> means = feed.cut_finer(step);
  if (!means && !engine.model.is_foreign) means = engine.executor.hold_less();
  if (!means) return false;
  log::info(
      cat("Step ", step.number + 1, " ran out of device memory, and is done again with ", *means));
  return true;
}

}  // namespace

Gradient compute_gradient(const Engine& engine, Feed& feed, Step& step, double loss_scale,
                          bool is_last, const UnreadUpdate& update_unread) {
  while (true) {
    Terms counts = step.counts;
    for (auto& [term, count] : counts) count /= loss_scale;
    Executor::Outcome outcome;
    try {
      outcome = engine.executor.compute_gradients(step.pieces, counts);
    } catch (const PieceTooLarge& error) {
      if (make_room(engine, feed, step)) continue;
      const bool is_example = step.largest_divisible == 0;
      throw UserError(
          cat("step ", step.number + 1, is_example ? " has an example" : " has a piece",
              " that does not fit the device: ", first_line(error.what())),
          cat(is_example ? "Split long examples" : "Lower --per_device_train_batch_size",
              ", or use a device with more memory."));
    }
    const at::Tensor both = at::stack({outcome.loss, outcome.squared_norm});
    if (update_unread) {
      update_unread(outcome.squared_norm.mul(engine.workers.size()).sqrt(), both.isfinite().all());
    }
    outcome = {};
    engine.executor.start_work();
    if (!is_last) feed.prepare_next();

    const Gradient gradient = agree(engine.workers, both, loss_scale);
    const bool overflowed = std::isfinite(gradient.loss) && !gradient.is_finite();
    if (!overflowed || loss_scale == 1) return gradient;
    loss_scale /= 2;
  }
}

}  // namespace quadriga

#include "quadriga/library/upkeep.h"

namespace quadriga {

void Upkeep::pass_on(const std::string& name, const std::function<void(Callback&)>& event) {
  const bool uses_model = std::ranges::any_of(
      extras_.callbacks, [&](const auto& callback) { return callback->uses_model(name); });
  if (uses_model && !shown_) {
    task_.publish(engine_.executor);
    shown_ = fingerprint();
  }
  for (const std::shared_ptr<Callback>& callback : extras_.callbacks) {
    if (!has_original_) break;
    event(*callback);
    request_as(*callback);
  }
  if (!uses_model) return;
  const double now = fingerprint();
  const bool is_changed = std::exchange(shown_, now) != now;
  if (engine_.workers.on_first([&] { return is_changed; }).as<bool>())
    task_.take_back(engine_.executor);
}

// A write through Tensor.data leaves no other trace. Where the one worker computes on the user's
// very tensors, there is no need to know.
double Upkeep::fingerprint() const {
  const bool is_in_place = engine_.workers.size() == 1 && task_.is_in_place(engine_.executor);
  return is_in_place || !engine_.workers.is_first() ? 0 : task_.fingerprint();
}

void Upkeep::on_begin(const TrainerState& state, const fs::path& checkpoint) {
  if (!checkpoint.empty() && extras_.optimiser) {
    const Value stored =
        engine_.workers.on_first([&] { return read_file(checkpoint / kOwnOptimiserFile); });
    task_.publish(engine_.executor);
    if (has_original_) extras_.optimiser->restore(stored.as<std::string>());
  }
  pass_on("begin", [&](Callback& callback) { callback.on_begin(state, checkpoint); });
}

void Upkeep::on_step_begin(const TrainerState& state) {
  pass_on("step_begin", [&](Callback& callback) { callback.on_step_begin(state); });
}

void Upkeep::on_step(const TrainerState& state, double loss) {
  task_.after_step();
  shown_.reset();
  pass_on("step", [&](Callback& callback) { callback.on_step(state, loss); });
}

void Upkeep::on_epoch_end(const TrainerState& state) {
  pass_on("epoch_end", [&](Callback& callback) { callback.on_epoch_end(state); });
}

void Upkeep::on_log(const TrainerState& state, const Json& row) {
  pass_on("log", [&](Callback& callback) { callback.on_log(state, row); });
}

void Upkeep::on_evaluation(const TrainerState& state, const Json& metrics) {
  pass_on("evaluation", [&](Callback& callback) { callback.on_evaluation(state, metrics); });
}

void Upkeep::on_save(const TrainerState& state) {
  pass_on("save", [&](Callback& callback) { callback.on_save(state); });
}

void Upkeep::on_end(const TrainerState& state) {
  task_.publish(engine_.executor);
  for (const std::shared_ptr<Callback>& callback : extras_.callbacks) {
    if (has_original_) callback->on_end(state);
  }
}

}  // namespace quadriga

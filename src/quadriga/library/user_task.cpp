#include "quadriga/library/user_task.h"

#include <ATen/ops/stack.h>

#include "quadriga/base/strings.h"
#include "quadriga/parallel/shards.h"

namespace quadriga {
namespace {

// A user's metric takes all outputs at once.
class Collector final : public Scorer {
 public:
  Collector(const Assignment& assignment, const std::optional<BatchForm>& form)
      : assignment_(assignment), form_(form) {}

  void add(const Example& /*example*/, const Value& output) override {
    is_due_ = static_cast<bool>(assignment_.score);
    if (is_due_ && assignment_.workers.is_first()) rows_.push_back(output);
  }

  Metrics metrics() const override {
    if (!is_due_) return {};
    const Value scores = assignment_.workers.on_first([&] {
      const Value outputs = form_.value().join(std::exchange(rows_, {}));
      const Metrics own = assignment_.score(outputs);
      return Value::Map(own.begin(), own.end());
    });
    Metrics all;
    for (const auto& [name, score] : scores.as<Value::Map>()) all[name] = score.as<double>();
    return all;
  }

  std::vector<std::string> report() const override { return {}; }

 private:
  const Assignment& assignment_;
  const std::optional<BatchForm>& form_;
  mutable Value::List rows_;
  bool is_due_ = false;
};

void copy_unless_same(const at::Tensor& to, const at::Tensor& from) {
  if (to.defined() && !to.is_alias_of(from)) to.detach().copy_(from);
}

}  // namespace

std::unique_lock<std::mutex> turn_to_read(const Assignment& assignment) {
  static std::mutex mutex;
  return assignment.device.is_lazy() ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
}

UserTask::UserTask(Assignment assignment, NamedTensors tensors)
    : assignment_(std::move(assignment)) {
  const auto turn = turn_to_read(assignment_);
  for (NamedTensor& one : tensors) {
    first_values_[one.name] = one.tensor.variable_data();
    by_name_[one.name] = std::move(one.tensor);
  }
}

void UserTask::start(const std::string& name, const at::Tensor& tensor) const {
  const auto turn = turn_to_read(assignment_);
  tensor.copy_(first_values_.at(name));
}

void UserTask::end_start(const Model& model) {
  first_values_.clear();
  for (const TensorName& tensor : model.tensors()) {
    taken_.insert(by_name_.at(tensor.name).unsafeGetTensorImpl());
  }
}

void UserTask::move_in(const Engine& engine, bool keep_type) const {
  const auto turn = turn_to_read(assignment_);
  std::map<const c10::TensorImpl*, at::Tensor> storage;
  for (const auto& [tensor, held] : engine.executor.weights(Executor::Which::kAll)) {
    storage[by_name_.at(tensor.name).unsafeGetTensorImpl()] = tensor.as_stored(held.elements);
  }
  // A lazy device would copy a view in every program. There, each parameter is one tensor.
  if (engine.is_lazy) {
    for (const Parameter* parameter : engine.model.parameters()) {
      storage[by_name_.at(parameter->parts().front().name).unsafeGetTensorImpl()] =
          parameter->value().variable_data();
    }
  }
  for (const NamedTensor& one : distinct(tensors())) {
    const at::Tensor& tensor = one.tensor;
    const auto own = storage.find(tensor.unsafeGetTensorImpl());
    if (one.is_trained()) tensor.mutable_grad().reset();
    if (own != storage.end() && (!keep_type || tensor.scalar_type() == at::kFloat)) {
      tensor.set_data(own->second);
      continue;
    }
    // A replica shares only what nothing writes to.
    const bool is_frozen = one.kind == NamedTensor::Kind::kParameter && !one.is_trained();
    const bool copies = !assignment_.has_original && !is_frozen;
    const at::Tensor moved = tensor.detach().to(assignment_.device.device, false, copies);
    tensor.set_data(one.is_stored ? moved.contiguous() : moved);
  }
}

at::Tensor UserTask::original(const std::string& name) const {
  return assignment_.has_original ? by_name_.at(name) : at::Tensor();
}

void UserTask::publish(Executor& executor) const {
  Portions shards;
  for (const Portion& portion : executor.weights(Executor::Which::kAll)) {
    const auto& [tensor, held] = portion;
    if (held.is_shard) {
      shards.push_back(portion);
    } else if (owns_tensors()) {
      copy_unless_same(by_name_.at(tensor.name), tensor.as_stored(held.elements));
    }
  }
  lend_to_first(shards, assignment_.workers, [&](const LazyTensors& wholes) {
    for (const LazyTensor& whole : wholes)
      copy_unless_same(by_name_.at(whole.name), whole.values());
  });
}

void UserTask::take_back(Executor& executor) const {
  fill_from_first(executor.weights(Executor::Which::kAll), assignment_.workers,
                  [&](const std::string& name, const at::Tensor& whole) {
                    copy_unless_same(whole, by_name_.at(name).detach());
                  });
  for (const Portion& other : other_tensors()) assignment_.workers.broadcast(other.held.elements);
}

bool UserTask::is_in_place(Executor& executor) const {
  return std::ranges::all_of(executor.weights(Executor::Which::kAll), [&](const Portion& one) {
    return by_name_.at(one.tensor.name).is_alias_of(one.held.elements);
  });
}

double UserTask::fingerprint() const {
  std::vector<at::Tensor> sums;
  for (const NamedTensor& one : distinct(tensors())) {
    if (!one.is_stored) continue;
    const at::Tensor sum = one.tensor.detach().sum(at::kFloat).nan_to_num(0, 0, 0);
    sums.push_back(sums.empty() ? sum : sum.to(sums.front().device()));
  }
  return at::stack(sums).cpu().sum(at::kDouble).item<double>();
}

Portions UserTask::other_tensors() const {
  Portions all;
  for (const NamedTensor& one : distinct(tensors())) {
    if (!one.is_stored || taken_.contains(one.tensor.unsafeGetTensorImpl())) continue;
    all.push_back(Portion::whole(one.name, one.tensor.contiguous()));
  }
  return all;
}

Inference UserTask::infer(std::span<const Example> examples, Executor& executor) const {
  Batch batch = run(examples, executor);
  Inference result{Value::List(examples.size()), std::move(batch.loss), std::move(batch.counts)};
  if (!wants_outputs()) return result;
  if (!form_) {
    // Two sizes tell rows from a length that fits by chance. A model may squeeze a batch of one.
    const auto outputs_for = [&](size_t count) {
      if (count == examples.size()) return batch.outputs;
      std::vector<Example> some;
      while (some.size() < count) some.push_back(examples[some.size() % examples.size()]);
      return run(some, executor).outputs;
    };
    const size_t other = std::max<size_t>(examples.size(), 3);
    form_.emplace(outputs_for(2), 2, outputs_for(other), other);
  }
  result.outputs = form_->split(batch.outputs, examples.size());
  return result;
}

std::unique_ptr<Scorer> UserTask::scorer() const {
  return std::make_unique<Collector>(assignment_, form_);
}

std::string UserTask::origin(const Example& example) const { return cat("index ", example.id); }

void UserTask::save(const LazyTensors& weights, const fs::path& folder) const {
  save_safetensors(folder / assignment_.weights_file, weights);
  if (assignment_.save_more) assignment_.save_more(folder);
}

}  // namespace quadriga

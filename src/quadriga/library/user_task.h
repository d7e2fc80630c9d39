#pragma once

#include <mutex>

#include "quadriga/data/batch_form.h"
#include "quadriga/library/options.h"
#include "quadriga/library/user_model.h"
#include "quadriga/train/engine.h"

namespace quadriga {

// What one worker is to do in one call of a Trainer.
struct Assignment {
  const TrainingOptions& options;
  Communicator& workers;
  DeviceInfo device;
  bool has_original = true;  // the first worker of its process works on the user's own objects
  bool trains = false;
  // Given all outputs of an evaluation, on the first worker. Without it none are made.
  std::function<Metrics(const Value& outputs)> score;
  std::function<void(const fs::path& folder)> save_more;
  std::string weights_file;
};

// To hold while reading the user's tensors. On a lazy device a read changes the tensor's record, so
// workers take turns. Elsewhere it locks nothing.
std::unique_lock<std::mutex> turn_to_read(const Assignment& assignment);

// A task on a user's model, whose weights live in the user's tensors.
class UserTask : public Task {
 public:
  UserTask(Assignment assignment, NamedTensors tensors);

  // Once, before the plan.
  virtual Model make_model() = 0;
  // Once every worker's model has its weights. `sample` is the same for all.
  virtual void begin(Engine& engine, const std::vector<Example>& sample) = 0;
  virtual bool generates() const { return false; }
  // After each step, on all workers.
  virtual void after_step() {}
  // Brings the user's tensors up to date. All workers call it.
  void publish(Executor& executor) const;
  // The other way, from the first worker's.
  void take_back(Executor& executor) const;
  // Whether those are the executor's own memory.
  bool is_in_place(Executor& executor) const;
  // A number that changes with their values.
  double fingerprint() const;
  // The user's tensor of that name, if this worker is the one to change it.
  at::Tensor original(const std::string& name) const;

  Inference infer(std::span<const Example> examples, Executor& executor) const final;
  std::unique_ptr<Scorer> scorer() const final;
  Json record(const Example& /*example*/, const Value& /*output*/) const final { return {}; }
  std::string origin(const Example& example) const final;
  void start(const std::string& name, const at::Tensor& tensor) const final;
  Portions other_tensors() const final;
  void save(const LazyTensors& weights, const fs::path& folder) const final;
  std::vector<std::string> saved_files() const final { return {assignment_.weights_file}; }

 protected:
  // As an Inference, but with the outputs of all examples in one Value.
  struct Batch {
    Value outputs;
    Value::Map loss, counts;
  };
  virtual Batch run(std::span<const Example> examples, Executor& executor) const = 0;
  // As they are now: forward may have replaced a buffer.
  virtual NamedTensors tensors() const = 0;
  // Whether those are this worker's to move and to write.
  virtual bool owns_tensors() const = 0;

  const Assignment& assignment() const { return assignment_; }
  bool wants_outputs() const { return static_cast<bool>(assignment_.score); }
  // Notes which tensors the model has taken, and lets go of their first values.
  void end_start(const Model& model);
  // Points each tensor at the executor's storage for it, or else takes it to the device. One that
  // is not in fp32 stays as it is if it has to `keep_type`.
  void move_in(const Engine& engine, bool keep_type) const;

 private:
  Assignment assignment_;
  std::map<std::string, at::Tensor> by_name_;
  std::map<std::string, at::Tensor> first_values_;
  std::set<const c10::TensorImpl*> taken_;
  mutable std::optional<BatchForm> form_;  // of its outputs
};

}  // namespace quadriga

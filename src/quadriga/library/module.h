#pragma once

#include "quadriga/library/user_model.h"

namespace quadriga {

// A model that the trainer cannot see into, with its loss. For a torch::nn::Module there is
// from_torch.
class Module {
 public:
  enum class Mode : uint8_t {
    kTrain,
    kProbe,    // as in training, but with dropout off
    kLoss,     // as in evaluation, where only the loss is wanted
    kOutputs,  // as in evaluation
  };
  struct Output {
    at::Tensor loss;  // a scalar; undefined for a batch without labels
    Value values;     // its lists and tensors that have an entry for each example are split by them
  };

  virtual ~Module() = default;

  virtual NamedTensors tensors() const = 0;
  // One like it for another worker, with tensor objects of its own. Their values do not matter.
  virtual std::unique_ptr<Module> replicate() const = 0;
  // The batch is on the device of its tensors.
  virtual Output forward(const Value& batch, Mode mode) = 0;
};

// A module with the way to its batches. Where those are maps, a loss may be a mean over the ones in
// "attention_mask", or over the entries under `labels_key` that are not -100.
class ModuleModel final : public UserModel {
 public:
  ModuleModel(std::unique_ptr<Module> module, Collate collate, std::string labels_key = "labels")
      : module_(std::move(module)),
        collate_(std::move(collate)),
        labels_key_(std::move(labels_key)) {}

  // Its code is a library's, and stays what a trial finds it to be.
  void note_loss_is_known() { is_loss_known_ = true; }
  // The --loss_reduction that the last call went by; empty if it met no loss.
  const std::string& reduction() const { return reduction_; }

  NamedTensors tensors() const override { return module_->tensors(); }
  std::unique_ptr<UserTask> task(const Assignment& assignment) override;

 private:
  friend class ModuleTask;

  std::unique_ptr<Module> module_;
  Collate collate_;
  std::string labels_key_;
  std::string reduction_;
  bool is_loss_known_ = false;
};

}  // namespace quadriga

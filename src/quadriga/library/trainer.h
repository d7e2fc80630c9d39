#pragma once

#include "quadriga/base/error.h"
#include "quadriga/base/signals.h"
#include "quadriga/library/options.h"
#include "quadriga/library/own_optimiser.h"
#include "quadriga/library/user_model.h"
#include "quadriga/train/callback.h"

namespace quadriga {

// All that a Trainer may be given beside a model.
struct Extras {
  // Of the outputs of all examples, joined in input order. Only the first worker calls it.
  std::function<Metrics(const Value& outputs)> metrics;
  // The first worker of each process calls them, on the caller's thread.
  std::vector<std::shared_ptr<Callback>> callbacks;
  std::optional<OwnOptimiser> optimiser;
  // A checkpoint's file of weights, and a way to write more beside it.
  std::string weights_file = "model.safetensors";
  std::function<void(const fs::path& folder)> save_more;
};

// Trains a user's model in place, on the loop of the command line. Each call runs on all devices of
// the options: as threads or, under a launcher, with the other processes, which make the same
// calls. Only the first worker reads a source.
//
// Bad options or data are a UserError. At a stop signal a call throws Stopped, after a checkpoint
// if it trains. Whatever a worker throws reaches the caller.
class Trainer {
 public:
  Trainer(std::shared_ptr<UserModel> model, TrainingOptions options, Extras extras = {})
      : model_(std::move(model)), options_(std::move(options)), extras_(std::move(extras)) {}

  struct Training {
    TrainerState state;
    Json results;  // "train_loss", "train_runtime", ...
  };
  Training train(const ExampleSource& data, const ExampleSource* validation = nullptr);

  // "eval_loss", "eval_samples", and each metric after "eval_".
  Json evaluate(const ExampleSource& data);

  struct Prediction {
    Value outputs;  // with one entry for each example, in input order
    Json results;   // as from evaluate()
  };
  Prediction predict(const ExampleSource& data);

  // The model's tensors, as the weights file of a folder. A checkpoint is such a folder.
  void save(const fs::path& folder) const;
  void load(const fs::path& folder);

 private:
  std::shared_ptr<UserModel> model_;
  TrainingOptions options_;
  Extras extras_;
};

}  // namespace quadriga

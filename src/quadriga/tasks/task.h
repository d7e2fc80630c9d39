#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/data/example.h"
#include "quadriga/hub/safetensors.h"
#include "quadriga/nn/executor.h"
#include "quadriga/nn/model.h"

namespace quadriga {

using Metrics = std::map<std::string, double>;

// A hash or a value for each thing that decides a run's result, by a name that users would know.
using Identity = std::map<std::string, std::string>;

// Scores outputs as they come, in input order.
class Scorer {
 public:
  virtual ~Scorer() = default;

  virtual void add(const Example& example, const Value& output) = 0;
  // Under names without a prefix, such as "f1". Those that can choose the best model are there
  // before the first example, or else none is.
  virtual Metrics metrics() const = 0;
  // Lines for the user to read.
  virtual std::vector<std::string> report() const = 0;
};

struct Inference {
  Value::List outputs;  // one for each example
  Value::Map loss;      // the sum of each term
  Value::Map counts;    // from a task that counts_pieces()
};

// A file that goes with a prediction.
struct Attachment {
  fs::path name;  // within the output folder
  std::string content;
};

// All that the loop knows of a job. Tensors are built here and nowhere earlier, so an example may
// hold anything.
class Task {
 public:
  virtual ~Task() = default;

  // What each term of the loss is divided by, as far as these examples go.
  virtual Terms counts(std::span<const Example> examples) const = 0;

  // Whether a user's collator has a say, and each piece brings "counts" to add to those.
  virtual bool counts_pieces() const { return false; }

  // The state that the first block reads, on the host. `step_key` is given in training only, and
  // turns dropout on.
  virtual Value collate(std::span<const Example> examples,
                        std::optional<uint32_t> step_key) const = 0;

  // Runs the model on a piece of examples, outside training.
  virtual Inference infer(std::span<const Example> examples, Executor& executor) const = 0;

  virtual std::unique_ptr<Scorer> scorer() const = 0;
  // A line of predictions.jsonl.
  virtual Json record(const Example& example, const Value& output) const = 0;
  virtual std::optional<Attachment> attachment(const Example& /*example*/,
                                               const Value& /*output*/) const {
    return std::nullopt;
  }
  // Where the example is in the user's data, for a message.
  virtual std::string origin(const Example& example) const = 0;

  // Fills one of the model's tensors, in its stored shape, with the values that a run starts from.
  virtual void start(const std::string& name, const at::Tensor& tensor) const = 0;
  // Of those values. It reads them all.
  virtual Identity start_identity() const { return {}; }

  // Tensors that training changes, or that a checkpoint needs, and that are not parameters.
  virtual Portions other_tensors() const { return {}; }

  // Writes the model so that transformers or peft loads it. Each of `weights` that is not an
  // adapter's base goes into a .safetensors file, under its own name.
  virtual void save(const LazyTensors& weights, const fs::path& folder) const = 0;
  // The run's result, from which nothing resumes.
  virtual void save_export(const LazyTensors& weights, const fs::path& folder) const {
    save(weights, folder);
  }
  virtual std::vector<std::string> saved_files() const = 0;
};

// A task with its data checked, and its model, which has no storage yet.
struct Job {
  std::unique_ptr<Task> task;
  Model model;
  std::unique_ptr<ExampleSource> train;  // each null if there is no such data
  std::unique_ptr<ExampleSource> validation;
  std::unique_ptr<ExampleSource> test;
  Identity identity;
  bool generates = false;        // in some evaluation
  Json facts = Json::object();   // for the results
  std::vector<fs::path> inputs;  // files and folders that the run must never replace
};

}  // namespace quadriga

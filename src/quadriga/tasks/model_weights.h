#pragma once

#include <map>

#include "quadriga/tasks/adapter.h"
#include "quadriga/tasks/task.h"

namespace quadriga {

// Lets the table of word embeddings be found under any name that a checkpoint may give it.
void tie_words(Weights& weights, const Architecture& architecture);

// A model's weights on their way in and out: where each comes from, which are trained, and the
// files that they are written to.
class ModelWeights {
 public:
  // Tensors that transformers does not know, and so have a file of their own.
  struct SideFile {
    std::string name, prefix;
  };
  struct Head {
    std::string peft_task;
    std::vector<std::string> modules;  // trained and stored whole beside an adapter
    // For each of its tensors that is not to come from the checkpoint.
    std::map<std::string, Initial> fresh;
  };

  ModelWeights(const TaskInputs& inputs, const Architecture& architecture, SideFile side_file = {});

  // With its output layer as the checkpoint has it: tied or not, and with a bias or without.
  Architecture with_stored_output();
  std::optional<std::vector<int64_t>> shape(const std::string& tensor) const {
    return weights_.shape(tensor);
  }

  // Gives `model` its adapter and its frozen parts, and checks that the checkpoint fits it. Names
  // what is new, and what the checkpoint holds that the model does not take.
  void attach(const Model& model, const TaskInputs& inputs, const Head& head);
  // Of one of that model's tensors.
  void start(const std::string& name, const at::Tensor& tensor) const;

  Identity identity() const;
  // Empty without an adapter.
  std::string base_fingerprint() const;

  bool writes_adapter(bool is_export) const { return adapter_ && !(is_export && merges_); }
  void save(const LazyTensors& weights, const fs::path& folder, bool is_export) const;
  std::vector<std::string> saved_files() const;

 private:
  TensorFiles open(const TaskInputs& inputs);
  bool is_on_side(const std::string& tensor) const;
  void freeze(const Model& model, const TaskInputs& inputs) const;
  void account(const Model& model, const Head& head) const;

  Architecture architecture_;
  SideFile side_file_;
  std::optional<Adapter> adapter_;
  bool merges_;
  size_t base_files_ = 0;
  Weights weights_;
  int64_t seed_;
  std::map<std::string, Initial> fresh_;
  std::map<std::string, Adapter::Base> base_;
};

}  // namespace quadriga

#pragma once

#include <functional>

#include "quadriga/tasks/adapter.h"
#include "quadriga/tasks/task.h"

namespace quadriga {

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
    std::function<bool(const std::string& tensor)> is_new;
  };

  ModelWeights(const TaskInputs& inputs, const Architecture& architecture, SideFile side_file = {});

  // With its output layer as the checkpoint has it: tied or not, and with a bias or without.
  Architecture with_stored_output();
  std::optional<std::vector<int64_t>> shape(const std::string& tensor) const {
    return weights_.shape(tensor);
  }

  // Gives `model` its adapter, its frozen parts and its storage, and fills all but the head's new
  // tensors. Names what is new, and what the checkpoint holds that the model did not take.
  void load(const Model& model, const TaskInputs& inputs, const Head& head);

  Identity identity() const;
  // Empty without an adapter.
  std::string base_fingerprint() const;

  bool writes_adapter(bool is_export) const { return adapter_ && !(is_export && merges_); }
  void save(const Model& model, const fs::path& folder, bool is_export) const;
  std::vector<std::string> saved_files() const;

 private:
  TensorFiles open(const ModelFolders& folders);
  bool is_on_side(const std::string& tensor) const;
  void freeze(const Model& model, const TaskInputs& inputs) const;
  void account(const Model& model, const Head& head) const;

  Architecture architecture_;
  SideFile side_file_;
  std::optional<Adapter> adapter_;
  bool merges_;
  size_t base_files_ = 0;
  Weights weights_;
};

}  // namespace quadriga

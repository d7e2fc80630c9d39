#pragma once

#include "quadriga/hub/repository.h"
#include "quadriga/hub/weights.h"
#include "quadriga/nn/architecture.h"
#include "quadriga/nn/model.h"
#include "quadriga/text/tokenizer.h"

namespace quadriga {

// A pretrained transformer without its head, to build a model of blocks on.
class Backbone {
 public:
  // A folder, or a model's name on the hub.
  explicit Backbone(const std::string& name_or_path, const HubOptions& hub = {});

  const Architecture& architecture() const { return architecture_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }

  // Its blocks, to which the user adds more. nn/transformer.h says what they read and leave.
  Model make_model() const;
  // Fills one of those blocks' tensors from the checkpoint. False for a name that is not theirs.
  bool start(const std::string& name, const at::Tensor& tensor) const;

 private:
  fs::path folder_;
  Architecture architecture_;
  Tokenizer tokenizer_;
  Weights weights_;
  std::set<std::string> names_;
};

}  // namespace quadriga

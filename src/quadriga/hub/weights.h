#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "quadriga/hub/safetensors.h"

namespace quadriga {

// A checkpoint, addressed by the model's names, such as "bert.embeddings.LayerNorm.weight". The
// file may spell a norm's parameters `gamma` and `beta`, and may leave out the base prefix.
class Weights {
 public:
  // `base_prefix`: "bert", "roberta", ...
  Weights(TensorFiles files, std::string base_prefix);

  // Empty if the checkpoint has no such tensor.
  std::optional<std::vector<int64_t>> shape(const std::string& name) const;

  // Absent names and wrong shapes are one UserError, before anything is read. A weight that is not
  // finite is a UserError too.
  void load(const NamedTensors& destinations);

  // Only the first of those checks, for which meta tensors will do.
  void check_fit(const NamedTensors& destinations) const { match(destinations); }

  // The tensors not loaded so far, as the checkpoint spells them.
  std::vector<std::string> unused() const;

  // A hash of the files' contents.
  std::string fingerprint() const;

 private:
  std::optional<std::string> stored_name(const std::string& name) const;
  // The stored name for each destination, once all are known to fit.
  std::vector<std::string> match(const NamedTensors& destinations) const;

  TensorFiles files_;
  std::string base_prefix_;
  std::set<std::string> loaded_;
};

}  // namespace quadriga

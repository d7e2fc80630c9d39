#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "quadriga/hub/safetensors.h"

namespace quadriga {

// peft puts it before the names in an adapter's file.
inline const std::string kAdapterPrefix = "base_model.model.";

// A checkpoint, addressed by the model's names, such as "bert.embeddings.LayerNorm.weight". The
// file may spell a norm's parameters `gamma` and `beta`, and may leave out the base prefix. A
// tensor in an adapter's file comes before the model's own.
class Weights {
 public:
  // `base_prefix`: "bert", "roberta", ...
  Weights(TensorFiles files, std::string base_prefix);

  // Empty if the checkpoint has no such tensor.
  std::optional<std::vector<int64_t>> shape(const std::string& name) const;

  // Whether the checkpoint has both, with different values.
  bool differ(const std::string& name, const std::string& other) const;
  // The checkpoint may hold `name` under any of `others`. Copies that differ are a UserError.
  void tie(const std::string& name, const std::vector<std::string>& others);

  // In fp32, on the host.
  at::Tensor read(const std::string& name) const;

  // Absent names and wrong shapes are one UserError, before anything is read. A weight that is not
  // finite is a UserError too.
  void load(const NamedTensors& destinations);

  // Only the first of those checks, for which meta tensors will do.
  void check_fit(const NamedTensors& destinations) const { match(destinations); }

  // The tensors not loaded so far, as the checkpoint spells them.
  std::vector<std::string> unused() const;

  // A hash of the files' contents, or of the first few files'.
  std::string fingerprint(size_t most_files = SIZE_MAX) const;

 private:
  std::optional<std::string> stored_name(const std::string& name) const;
  // The stored name for each destination, once all are known to fit.
  std::vector<std::string> match(const NamedTensors& destinations) const;

  TensorFiles files_;
  std::string base_prefix_;
  std::map<std::string, std::string> tied_;  // to the stored name
  std::set<std::string> loaded_;
  mutable std::vector<std::string> file_hashes_;
};

}  // namespace quadriga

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
  // `base_prefix`: "bert", "roberta", ... The file may also have `former_prefix` in its place.
  Weights(TensorFiles files, std::string base_prefix, std::string former_prefix = {});

  // Empty if the checkpoint has no such tensor.
  std::optional<std::vector<int64_t>> shape(const std::string& name) const;

  // Whether the checkpoint has both, with different values.
  bool differ(const std::string& name, const std::string& other) const;
  // The checkpoint may hold `name` under any of `others`. Copies that differ are a UserError.
  void tie(const std::string& name, const std::vector<std::string>& others);

  // In fp32, on the host.
  at::Tensor read(const std::string& name) const;

  // Notes that the model takes these tensors. Absent names and wrong shapes are one UserError.
  using Shapes = std::vector<std::pair<std::string, std::vector<int64_t>>>;
  void claim(const Shapes& wanted);
  // Those that nothing has claimed, as the checkpoint spells them.
  std::vector<std::string> unused() const;

  // A weight that is not finite is a UserError.
  void load(const std::string& name, const at::Tensor& destination) const;

  // A hash of the files' contents, or of the first few files'.
  std::string fingerprint(size_t most_files = SIZE_MAX) const;

 private:
  std::optional<std::string> stored_name(const std::string& name) const;

  TensorFiles files_;
  std::string base_prefix_, former_prefix_;
  std::map<std::string, std::string> tied_;  // to the stored name
  std::set<std::string> claimed_;
  mutable std::vector<std::string> file_hashes_;
};

}  // namespace quadriga

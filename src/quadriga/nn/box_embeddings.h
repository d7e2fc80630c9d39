#pragma once

#include "quadriga/nn/architecture.h"

namespace quadriga {

// Where on the page each token is, as a vector.
class BoxEmbeddings {
 public:
  BoxEmbeddings(Block& owner, const StackSpec& spec);

  // From int64 [4, tokens] (left, top, right, bottom) to [tokens, width].
  at::Tensor operator()(const at::Tensor& boxes) const;

  // Those of x, y, height and width.
  static std::vector<std::string> table_names(const StackSpec& spec);

 private:
  bool adds_;
  std::vector<Parameter*> tables_;
};

}  // namespace quadriga

#pragma once

#include "quadriga/kernels/parameter.h"

namespace quadriga {

inline constexpr int64_t kNoPaddingRow = -1;

// Rows `ids` (int64 [tokens]) of table [entries, width]. As in PyTorch, `padding_row` is read like
// any other and never trained.
at::Tensor embedding(const at::Tensor& ids, Parameter& table, int64_t padding_row = kNoPaddingRow);

namespace plain {
at::Tensor embedding(const at::Tensor& ids, Parameter& table, int64_t padding_row = kNoPaddingRow);
}

}  // namespace quadriga

#include "quadriga/kernels/embedding.h"

#include <ATen/ops/embedding.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

at::Tensor plain::embedding(const at::Tensor& ids, Parameter& table, int64_t padding_row) {
  return at::embedding(table.value(), ids, padding_row);
}

// The twin builds a gradient the size of the table for every piece. This adds to the rows in place.
at::Tensor embedding(const at::Tensor& ids, Parameter& table, int64_t padding_row) {
  const at::Tensor rows = table.value().detach().index_select(0, ids).to(at::kFloat);
  return with_backward(rows, {}, {&table}, [=, &table](const at::Tensor& gradient) {
    const at::Tensor counted = padding_row == kNoPaddingRow
                                   ? gradient
                                   : gradient.masked_fill(ids.eq(padding_row).unsqueeze(1), 0);
    table.gradient_or_zeros().index_add_(0, ids, counted);
    return std::vector<at::Tensor>();
  });
}

}  // namespace quadriga

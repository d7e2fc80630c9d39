#include "quadriga/kernels/rows.h"

#include <ATen/ops/empty_like.h>

#include "quadriga/kernels/column_sums.h"
#include "quadriga/kernels/run.h"

namespace quadriga {

at::Tensor copy_rows(const at::Tensor& x, at::ScalarType type, const Dropout& use,
                     Parameter* bias) {
  const bool changes = use.active() || type != x.scalar_type();
  const ColumnSums sums(x, {bias});
  if (!changes && sums.for_job().sums == nullptr) return x;
  const at::Tensor y = changes ? at::empty_like(x, type) : x;
  const gpu::Columns columns(x.size(1), type == at::kFloat ? type : x.scalar_type());
  run(job::CopyRows{x.size(0), x.size(1), use.mask(), data<void>(x),
                    changes ? data<void>(y) : nullptr, sums.for_job()},
      x,
      {.file = "rows",
       .function = "copy_rows",
       .constants = {columns.count, columns.threads, gpu::type_of(x), gpu::type_of(y)},
       .threads = columns.threads,
       .blocks = {sums.chunks(), columns.blocks}});
  sums.add_to_gradients();
  return y;
}

at::Tensor converted(const at::Tensor& x, at::ScalarType type) {
  if (x.scalar_type() == type) return x;
  return x.dim() == 2 && gpu::has_kernels_for(x) ? copy_rows(x, type, {}) : x.to(type);
}

void add_column_sums(const at::Tensor& x, Parameter* bias) {
  if (bias == nullptr || !bias->trained()) return;
  if (has_kernels_for(x)) {
    copy_rows(x, x.scalar_type(), {}, bias);
  } else {
    bias->add_gradient(x.sum(0, false, at::kFloat));
  }
}

}  // namespace quadriga

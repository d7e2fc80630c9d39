#pragma once

#include "quadriga/kernels/cpu.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// x [tokens, in] times the transpose of weight [out, in], plus bias [out] if there is one. The
// result has the weight's operand type.
at::Tensor linear(const at::Tensor& x, Parameter& weight, Parameter* bias = nullptr);

// y [tokens, out], with low [tokens, rank] times the transpose of up [rows, rank] added to its
// columns from `first_column` on. It takes over y's memory.
at::Tensor add_low_rank(const at::Tensor& y, int64_t first_column, const at::Tensor& low,
                        Parameter& up);

// c = a x b, or c += a x b, outside autograd and on any device. Each may be a range of a matrix's
// columns, and a and b may be transposed. They are multiplied in b's type.
void multiply(const at::Tensor& c, const at::Tensor& a, const at::Tensor& b,
              bool accumulate = false);

namespace plain {
at::Tensor linear(const at::Tensor& x, Parameter& weight, Parameter* bias = nullptr);
}

namespace cpu {

// Rows of `stride` floats, read as they are or transposed.
struct Matrix {
  const float* data;
  int64_t stride;
  bool transposed = false;

  C10_ALWAYS_INLINE Matrix t() const { return {data, stride, !transposed}; }
  C10_ALWAYS_INLINE Matrix from(int64_t row, int64_t column) const {
    return {data + (transposed ? column * stride + row : row * stride + column), stride,
            transposed};
  }
};

// c [m, n] = a [m, k] x b [k, n], plus bias [n], or plus c itself if `accumulate`.
//
// LibTorch's own fp32 product is MKL's, which leaves AVX-512 unused on AMD processors, and the
// oneDNN inside it is not exported. This one also sums each element in an order that depends on k
// alone, so a token's activations are the same bits in any piece and on any number of threads.
struct Product {
  int64_t m, n, k;
  Matrix a, b;
  float* c;
  int64_t c_stride;
  bool accumulate = false;
  const float* bias = nullptr;

  template <Isa>
  void run() const;
  template <Isa>
  void run_on_this_thread() const;
};

// A product with few rows, an a that is not transposed and a b that is, and nothing to accumulate.
// It is computed as its transpose, which packs a and reads b in place.
struct TransposedProduct {
  Product product;

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga

// The matrix product. A block of b is packed into panels that stay in the L2 cache. A few rows of
// a, in L1, meet each panel in turn, and their tile of c is summed in registers.

#include <cstring>

#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {
namespace {

constexpr int kTileRows = 6;
constexpr int kTileVectors = kIsa == Isa::kAvx512 ? 4 : 2;  // 24 of 32 registers, or 12 of 16
constexpr int64_t kPanelWidth = kTileVectors * kLanes;
constexpr int64_t kBlockDepth = kIsa == Isa::kAvx512 ? 768 : 256;
constexpr int64_t kBlockWidth = kIsa == Isa::kAvx512 ? 192 : 384;
constexpr int kDepthUnrolled = kIsa == Isa::kAvx512 ? 2 : 8;
constexpr int64_t kBlockRows = 8 * int64_t{kTileRows};
constexpr int64_t kLineFloats = 16;

// The size of the fewest equal parts of `total` that are multiples of `unit` and at most `most`.
constexpr int64_t even_part(int64_t total, int64_t most, int64_t unit) {
  return ceil_div(ceil_div(total, ceil_div(total, most)), unit) * unit;
}

struct Tile {
  int64_t depth, width;
  const float* a;
  int64_t a_row_step, a_depth_step;
  const float* panel;  // [depth, kPanelWidth]
  float* c;
  int64_t c_stride;
  const float* addend;  // c itself, the bias, or null
  int64_t addend_stride;
};

template <int Rows, int Vectors>
void multiply_tile(const Tile& tile) {
  Vec sums[Rows][Vectors];  // NOLINT(modernize-avoid-c-arrays): registers
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      sums[row][v] = Vec(0.F);
      __builtin_prefetch(tile.c + row * tile.c_stride + v * kLanes, 1);
    }
  }
  const float* a = tile.a;
  const float* const end = tile.panel + tile.depth * kPanelWidth;
#pragma GCC unroll kDepthUnrolled
  for (const float* b = tile.panel; b != end; b += kPanelWidth, a += tile.a_depth_step) {
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const Vec factor(a[row * tile.a_row_step]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        sums[row][v] = fmadd(factor, Vec::loadu(b + v * kLanes), sums[row][v]);
      }
    }
  }
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const Lanes lanes{v * kLanes, v + 1 < Vectors ? kLanes : tile.width - v * kLanes};
      Vec result = sums[row][v];
      if (tile.addend) result += lanes.load(tile.addend + row * tile.addend_stride);
      lanes.store(tile.c + row * tile.c_stride, result);
    }
  }
}

// Picks the instance that fits a tile at the edge of c.
template <int Rows = kTileRows, int Vectors = kTileVectors>
void multiply(int64_t rows, const Tile& tile) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply<Rows - 1, Vectors>(rows, tile);
  }
  if constexpr (Vectors > 1) {
    if (tile.width <= (Vectors - 1) * kLanes) return multiply<Rows, Vectors - 1>(rows, tile);
  }
  multiply_tile<Rows, Vectors>(tile);
}

void prefetch(const float* row, int64_t count) {
  for (int64_t at = 0; at < count; at += kLineFloats) __builtin_prefetch(row + at);
}

// Of at most kLanes rows and columns.
void transpose_square(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                      int64_t rows, int64_t columns) {
  if (rows == kLanes && columns == kLanes) {
    return at::vec::transpose_mxn<float, kLanes, kLanes>(from, from_stride, to, to_stride);
  }
  at::vec::transpose_mxn<float>(from, from_stride, to, to_stride, static_cast<int>(rows),
                                static_cast<int>(columns));
}

// b [depth, width] to panels [width / kPanelWidth, depth, kPanelWidth], in whole vectors.
[[gnu::flatten]] void pack_b(Matrix b, int64_t depth, int64_t width, float* packed) {
  const auto place = [&](int64_t row, int64_t column) {
    return packed + (column / kPanelWidth * depth + row) * kPanelWidth + column % kPanelWidth;
  };
  if (!b.transposed) {
    for (int64_t row = 0; row < depth; ++row) {
      prefetch(b.from(row + 4, 0).data, width);
      const float* source = b.from(row, 0).data;
      each_vector(width, [&](Lanes lanes) { lanes.load(source).store(place(row, lanes.at)); });
    }
    return;
  }
  for (int64_t column = 0; column < width; column += kLanes) {
    const int64_t columns = smaller(kLanes, width - column);
    for (int64_t row = 0; row < depth; row += kLanes) {
      const int64_t rows = smaller(kLanes, depth - row);
      const float* source = b.from(row, column).data;
      for (int64_t i = 0; i < kLanes; ++i) __builtin_prefetch(source + (kLanes + i) * b.stride);
      for (int64_t i = 0; columns < kLanes && i < rows; ++i) Vec(0.F).store(place(row + i, column));
      transpose_square(source, b.stride, place(row, column), kPanelWidth, columns, rows);
    }
  }
}

// A transposed a [rows, depth] to [rows / kTileRows, depth, kTileRows]. One that is not transposed
// already has each row in consecutive memory, and is read in place.
void pack_a(Matrix a, int64_t rows, int64_t depth, float* packed) {
  for (int64_t step = 0; step < depth; ++step) {
    prefetch(a.from(0, step + 8).data, rows);
    const float* source = a.from(0, step).data;
    float* target = packed + step * kTileRows;
    int64_t row = 0;
    for (; row + kTileRows <= rows; row += kTileRows) {
      std::memcpy(target + row * depth, source + row, kTileRows * sizeof(float));
    }
    for (int64_t i = 0; row + i < rows; ++i) target[row * depth + i] = source[row + i];
  }
}

// The part of a product that has `rows` x `columns` of c, from (row, column) on.
Product part(Product whole, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  whole.m = smaller(rows, whole.m - row);
  whole.n = smaller(columns, whole.n - column);
  whole.a = whole.a.from(row, 0);
  whole.b = whole.b.from(0, column);
  whole.c += row * whole.c_stride + column;
  if (whole.bias != nullptr) whole.bias += column;
  return whole;
}

// A product whose b, no larger than a block, is packed.
void multiply_block(const Product& block, const float* packed_b) {
  float* const packed_a = scratch(Scratch::kPackedA, kBlockRows * kBlockDepth);
  for (int64_t row = 0; row < block.m; row += kTileRows) {
    Tile tile{.depth = block.k,
              .a = block.a.from(row, 0).data,
              .a_row_step = block.a.stride,
              .a_depth_step = 1,
              .c_stride = block.c_stride,
              .addend_stride = block.accumulate ? block.c_stride : 0};
    if (block.a.transposed) {
      if (row % kBlockRows == 0) {
        pack_a(block.a.from(row, 0), smaller(kBlockRows, block.m - row), block.k, packed_a);
      }
      tile.a = packed_a + row % kBlockRows * block.k;
      tile.a_row_step = 1;
      tile.a_depth_step = kTileRows;
    }
    for (int64_t column = 0; column < block.n; column += kPanelWidth) {
      tile.width = smaller(kPanelWidth, block.n - column);
      tile.panel = packed_b + column * block.k;
      tile.c = block.c + row * block.c_stride + column;
      tile.addend = block.bias != nullptr ? block.bias + column : nullptr;
      if (block.accumulate) tile.addend = tile.c;
      // Fetches the next tile's rows of a ahead, one with each panel.
      if (!block.a.transposed) {
        prefetch(block.a.from(row + kTileRows + column / kPanelWidth % kTileRows, 0).data, block.k);
      }
      multiply(block.m - row, tile);
    }
  }
}

}  // namespace

template <Isa>
void Product::run_on_this_thread() const {
  float* const packed_b = scratch(Scratch::kPackedB, kBlockDepth * kBlockWidth);
  const int64_t width = even_part(n, kBlockWidth, kPanelWidth);
  const int64_t depth = even_part(k, kBlockDepth, kLanes);
  for (int64_t column = 0; column < n; column += width) {
    for (int64_t step = 0; step < k; step += depth) {
      Product block = part(*this, 0, m, column, width);
      block.k = smaller(depth, k - step);
      block.a = block.a.from(0, step);
      block.accumulate = accumulate || step > 0;
      pack_b(block.b.from(step, 0), block.k, block.n, packed_b);
      multiply_block(block, packed_b);
    }
  }
}
template void Product::run_on_this_thread<kIsa>() const;

// Each thread takes one rectangle of c and packs for itself, so threads never wait for each other.
// Of the grids that the threads can form, this takes the one whose largest rectangle costs least.
template <Isa>
void Product::run() const {
  constexpr int64_t kPackingInRows = 32;  // packing a column of b costs about as much as this
  int64_t rows = m;
  int64_t columns = n;
  for (int64_t across = 1; across <= threads(); ++across) {
    const int64_t tall = ceil_div(ceil_div(m, kTileRows), threads() / across) * kTileRows;
    const int64_t wide = ceil_div(ceil_div(n, kPanelWidth), across) * kPanelWidth;
    if ((tall + kPackingInRows) * wide < (rows + kPackingInRows) * columns) {
      rows = tall;
      columns = wide;
    }
  }
  const int64_t across = ceil_div(n, columns);
  parallel(ceil_div(m, rows) * across, [&](int64_t task) {
    part(*this, task / across * rows, rows, task % across * columns, columns)
        .template run_on_this_thread<kIsa>();
  });
}
template void Product::run<kIsa>() const;

// Each thread packs all of a once, and takes its columns of c a strip at a time.
template <Isa>
void TransposedProduct::run() const {
  constexpr int64_t kStrip = 48;
  const Product& whole = product;
  const int64_t depth = even_part(whole.k, kBlockDepth, kLanes);
  const int64_t padded = ceil_div(whole.m, kPanelWidth) * kPanelWidth;
  const int64_t share = ceil_div(ceil_div(whole.n, kStrip), threads()) * kStrip;
  parallel(ceil_div(whole.n, share), [&](int64_t task) {
    float* const packed = scratch(Scratch::kPackedB, whole.k * padded);
    float* const strip = scratch(Scratch::kKernel, kStrip * padded);
    for (int64_t step = 0; step < whole.k; step += depth) {
      pack_b(whole.a.t().from(step, 0), smaller(depth, whole.k - step), whole.m,
             packed + step * padded);
    }
    for (int64_t first = task * share; first < smaller((task + 1) * share, whole.n);
         first += kStrip) {
      const int64_t count = smaller(kStrip, whole.n - first);
      for (int64_t i = 0; i < count; ++i) {
        const Vec start(whole.bias != nullptr ? whole.bias[first + i] : 0.F);
        each_vector(padded, [&](Lanes lanes) { lanes.store(strip + i * padded, start); });
      }
      for (int64_t row = 0; row < count; row += kTileRows) {
        for (int64_t step = 0; step < whole.k; step += depth) {
          const int64_t steps = smaller(depth, whole.k - step);
          const Matrix weights = whole.b.t().from(first + row, step);
          for (int64_t i = 0; i < kTileRows; ++i) {
            prefetch(weights.from(kTileRows + i, 0).data, steps);
          }
          for (int64_t column = 0; column < whole.m; column += kPanelWidth) {
            float* const sums = strip + row * padded + column;
            multiply(count - row,
                     {steps, smaller(kPanelWidth, ceil_div(whole.m - column, kLanes) * kLanes),
                      weights.data, weights.stride, 1, packed + step * padded + column * steps,
                      sums, padded, sums, padded});
          }
        }
      }
      for (int64_t row = 0; row < whole.m; row += kLanes) {
        for (int64_t i = 0; i < count; i += kLanes) {
          transpose_square(strip + i * padded + row, padded,
                           whole.c + row * whole.c_stride + first + i, whole.c_stride,
                           smaller(kLanes, count - i), smaller(kLanes, whole.m - row));
        }
      }
    }
  });
}
template void TransposedProduct::run<kIsa>() const;

}  // namespace quadriga::cpu

#pragma once

// Small matrix products between shared memory and a warp's registers: on tensor cores for 16-bit
// numbers where there are any, and else element by element, into the same places.

#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// [16, Columns]. Each thread has two rows, 8 apart, and two neighbours in every 8 columns.
template <int Columns>
struct Fragment {
  float values[Columns / 8][4] = {};

  static int first_row() { return lane() / 4; }
  static int first_column() { return lane() % 4 * 2; }

  // body(group, place in the group, which of the two rows, column)
  template <class Body>
  static void each_place(const Body& body) {
    each<Columns / 8>([&](int group) {
      each<4>([&](int i) { body(group, i, i / 2, 8 * group + first_column() + i % 2); });
    });
  }
  // body(value, which of the two rows, column)
  template <class Body>
  void each_value(const Body& body) {
    each_place(
        [&](int group, int i, int half, int column) { body(values[group][i], half, column); });
  }
};

// Rows of one head, in shared memory.
template <int Type, int Size, int Passing>
class Tile {
 public:
  static constexpr job::AttentionTiles kTiles{Size, kBytes<Type>, Passing};
  static constexpr int kPadded = kTiles.padded_size;
  static constexpr int kOwn = kTiles.own;
  static constexpr int kPassing = kTiles.passing;
  static constexpr int kThreads = kTiles.threads();
  using Pairs = Fragment<kPassing>;
  using Rows = Fragment<kPadded>;

  static Tile passing(int number) { return Tile(number * kPassing); }
  static Tile own(int number) { return Tile(2 * kPassing + number * kOwn); }

  // By the whole block. What lies past the head, or past `present` rows, becomes zero.
  template <int Count>
  void fill(const void* all, int64_t first, int64_t stride, int present) const {
    using Bytes = Several<uint32_t, 4>;
    constexpr int kEach = 16 / kBytes<Type>;
    constexpr int kAcross = kPadded / kEach;
    constexpr int kTurns = static_cast<int>(ceil_div(Count * kAcross, kThreads));
    const char* const from = static_cast<const char*>(all) + first * kBytes<Type>;
    Bytes held[kTurns] = {};  // so that all loads are under way before the first store
    const auto each_turn = [&](const auto& body) {
      each<kTurns>([&](int turn) {
        const int index = turn * kThreads + thread();
        if (index < Count * kAcross) body(held[turn], index / kAcross, index % kAcross * kEach);
      });
    };
    each_turn([&](Bytes& bytes, int row, int column) {
      if (row >= present || column >= Size) return;
      bytes = *reinterpret_cast<const Bytes*>(from + (row * stride + column) * kBytes<Type>);
    });
    each_turn([&](const Bytes& bytes, int row, int column) {
      *reinterpret_cast<Bytes*>(at(row, column)) = bytes;
    });
  }

  // Of this warp's 16 rows with each of the other's.
  Pairs dots(const Tile& other) const {
    Pairs result;
    if constexpr (kOnTensorCores) {
      each<kPadded / 16>([&](int k) {
        uint32_t a[4];
        load_matrices<false>(a, at(16 * warp() + lane() % 16, 16 * k + lane() / 16 * 8));
        each<kPassing / 16>([&](int n) {
          uint32_t b[4];
          const int row = 16 * n + lane() % 8 + lane() / 16 * 8;
          load_matrices<false>(b, other.at(row, 16 * k + lane() / 8 % 2 * 8));
          multiply_add<Type == kBf16>(result.values[2 * n], a, b[0], b[1]);
          multiply_add<Type == kBf16>(result.values[2 * n + 1], a, b[2], b[3]);
        });
      });
    } else {
      const int row = 16 * warp() + Pairs::first_row();
#pragma unroll 2
      for (int k = 0; k < Size; k += 4) {
        const Floats<4> own_rows[2] = {read<4>(row, k), read<4>(row + 8, k)};
        result.each_value([&](float& sum, int half, int column) {
          const Floats<4> theirs = other.template read<4>(column, k);
          each<4>([&](int i) { sum += own_rows[half][i] * theirs[i]; });
        });
      }
    }
    return result;
  }

  // sums += weights x this tile
  void add_weighted(Rows& sums, const Pairs& weights) const {
    if constexpr (kOnTensorCores) {
      each<kPassing / 16>([&](int k) {
        uint32_t a[4];
        each<4>([&](int i) {
          const float (&group)[4] = weights.values[2 * k + i / 2];
          a[i] = narrow<Type == kBf16>(group[i % 2 * 2], group[i % 2 * 2 + 1]);
        });
        each<kPadded / 16>([&](int n) {
          uint32_t b[4];
          load_matrices<true>(b, at(16 * k + lane() % 16, 16 * n + lane() / 16 * 8));
          multiply_add<Type == kBf16>(sums.values[2 * n], a, b[0], b[1]);
          multiply_add<Type == kBf16>(sums.values[2 * n + 1], a, b[2], b[3]);
        });
      });
    } else {
      each<kPassing / 8>([&](int k) {
#pragma unroll 1
        for (int holder = 0; holder < 4; ++holder) {
          float weight[4];
          each<4>(
              [&](int i) { weight[i] = from_lane(weights.values[k][i], lane() / 4 * 4 + holder); });
          each<kPadded / 8>([&](int n) {
            each<2>([&](int next) {
              const Floats<2> pair =
                  read<2>(8 * k + 2 * holder + next, 8 * n + Rows::first_column());
              each<4>([&](int i) { sums.values[n][i] += weight[i / 2 * 2 + next] * pair[i % 2]; });
            });
          });
        }
      });
    }
  }

  // One of this thread's two rows, times `scale`, to the head that starts at `first`.
  static void write(void* all, int64_t first, const Rows& rows, int half, float scale) {
    each<Size / 8>([&](int n) {
      const Floats<2> pair{rows.values[n][2 * half] * scale, rows.values[n][2 * half + 1] * scale};
      store<Type>(all, first + 8 * n + Rows::first_column(), pair);
    });
  }

 private:
  static constexpr bool kOnTensorCores = kHasTensorCores && Type != kFloat;
  static constexpr int kRowBytes = kTiles.row_bytes;

  explicit Tile(int first_row)
      : bytes_(shared_memory() + 4 * job::AttentionTiles::kNotes + first_row * kRowBytes) {}

  char* at(int row, int column) const { return bytes_ + row * kRowBytes + column * kBytes<Type>; }
  template <int Count>
  Floats<Count> read(int row, int column) const {
    return load<Type, Count>(at(row, column), 0);
  }

  char* bytes_;
};

}  // namespace quadriga::gpu

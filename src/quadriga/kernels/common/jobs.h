#pragma once

#include <cstdint>

// What a kernel is told: sizes and pointers. The CPU runs a job through its `run`, which an
// *_cpu.cpp file defines. A GPU gets it as the one argument of a function in an *_cuda.cu file.
// Both compile this folder, so it includes nothing of LibTorch or the standard library.
//
// A `void*` is fp32 on the CPU. On a GPU its type is a constant of the kernel.
namespace quadriga {

namespace cpu {
enum class Isa : uint8_t { kNone, kAvx2, kAvx512 };
}

enum class Activation : uint8_t { kGelu, kGeluTanh, kRelu, kSilu };

struct AttentionForm {
  int64_t heads = 0;
  int64_t key_heads = 0;  // each serves heads / key_heads neighbouring heads
  int64_t head_size = 0;
  double scale = 1;     // on the scores
  bool causal = false;  // a query sees no later key
  int64_t window = 0;   // if positive, a causal query sees this many keys, its own included

  constexpr int64_t width() const { return heads * head_size; }
  constexpr int64_t key_width() const { return key_heads * head_size; }
};

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

namespace job {

using cpu::Isa;

// Element (token, column) is kept if the top 24 bits of draw(draw(site, keys[token]), column) reach
// the threshold.
struct DropoutMask {
  static constexpr int kUnusedBits = 8;
  // In attention, the column is head x kColumnsPerHead + the attended position.
  static constexpr int64_t kColumnsPerHead = 1 << 22;

  const int32_t* keys = nullptr;  // [tokens]; null when nothing is dropped
  uint32_t site = 0;
  uint32_t threshold = 0;
  float scale = 1;
};

// Sums over rows, kept apart for each chunk of rows. See kernels/column_sums.h.
struct ChunkSums {
  int64_t chunk_rows = 1;
  float* sums = nullptr;  // [chunks, parts, width], zeroed on the CPU; or null
};

// Only on a GPU: the chunks' sums, into each part's gradient.
struct AddChunks {
  static constexpr int kMostParts = 3;
  static constexpr int kSide = 32;  // of a block's square of threads

  int64_t chunks, parts, width;
  const float* sums;
  float* gradients[kMostParts];  // each may be null
  bool accumulates[kMostParts];
};

struct CopyRows {
  int64_t tokens, width;
  DropoutMask mask;
  const void* input;
  void* output;  // or null
  ChunkSums chunks;

  template <Isa>
  void run() const;
};

// Forward, or with `dy` backward, where `result` is the gradient of x.
struct Activate {
  int64_t tokens, width;
  Activation function;
  bool gated;
  DropoutMask mask;
  const void* x;
  const float* bias;  // or null
  void* result;
  const void* dy = nullptr;
  ChunkSums chunks = {};  // of the result

  template <Isa>
  void run() const;
};

// With no gain it stops at the sum, which it leaves in `standardised`.
struct NormForward {
  int64_t tokens, width;
  float epsilon;
  DropoutMask mask;
  const void* x;
  const float *bias, *skip, *gain, *shift;
  void* standardised;        // [tokens, width], before gain and shift
  float* inverse_deviation;  // [tokens]
  void* y;

  template <Isa>
  void run() const;
};

struct NormBackward {
  int64_t tokens, width;
  bool centred;
  DropoutMask mask;
  const void *dy, *standardised;
  const float *gain, *inverse_deviation;
  float* dskip;  // or null
  void* dx;
  ChunkSums chunks;  // for gain, shift and bias

  template <Isa>
  void run() const;
};

struct Rotate {
  int64_t tokens, width, heads, head_size;
  float direction;  // -1 turns back, which is also the gradient
  const void* x;
  const float* waves;
  void* y;

  template <Isa>
  void run() const;
};

// Forward, or with `dy` backward, which computes the weights again, so that nothing that grows with
// the square of a length is kept. Gradients are laid out as what they belong to.
struct Attention {
  AttentionForm form;
  int64_t sequences, longest, longest_key;
  const int64_t *query_offsets, *key_offsets;
  DropoutMask mask;
  const void *queries, *keys;  // a row's values follow its keys
  int64_t query_stride, key_stride;
  const float* distance_bias;  // or null
  int64_t distances;
  void* y;
  // On a GPU, [tokens, heads, 2]: the logarithm of a query's sum of weights, from forward, and its
  // product of y and dy.
  float* statistics;
  const void* dy = nullptr;
  void* dqueries = nullptr;
  void* dkeys = nullptr;
  float* dbias = nullptr;  // [sequences, heads, distances], zeroed, or on a GPU just one; or null
  const float* pair_bias = nullptr;  // only on the CPU: [heads, tokens, longest]; or null

  template <Isa>
  void run() const;
};

// How a block of a GPU's attention divides its shared memory, of which every card has 64 KiB. It
// owns some rows of one side, 16 to a warp, and those of the other side pass through.
struct AttentionTiles {
  static constexpr int kLargestHead = 128;
  static constexpr int kHeadMultiple = 8;
  static constexpr int kNotes = 192;  // floats beside the tiles

  int padded_size, row_bytes, own, passing;

  constexpr AttentionTiles(int head_size, int element_bytes, int most_passing)
      : padded_size(static_cast<int>(ceil_div(head_size, 16)) * 16),
        row_bytes(padded_size * element_bytes + 16),  // so that rows start in different banks
        own(row_bytes <= 272 ? 64 : 32),
        passing(static_cast<int>(smaller(row_bytes <= 144 ? 64 : own / 2, most_passing))) {}

  constexpr int threads() const { return 2 * own; }
  constexpr int bytes(int own_tiles) const {
    return 4 * kNotes + (2 * passing + own_tiles * own) * row_bytes;
  }
};

struct CachedAttention {
  AttentionForm form;
  int64_t rows, longest, query_stride, distances;
  const int64_t *entries, *lengths;
  const void *queries, *cache;
  const float* distance_bias;
  void* y;

  template <Isa>
  void run() const;
};

// From each row of logits, its two losses. With a slope, the row becomes its gradient.
struct RowLosses {
  int64_t rows, vocabulary, stride;
  float smoothing, slope;
  const int64_t* targets;
  const float* bias;
  void* logits;
  float* results;  // [rows, 2]: the smoothed loss, and the target's log-probability

  template <Isa>
  void run() const;
};

// Forward fills `losses`. With `dlosses`, the forward-backward algorithm fills the gradients.
struct CrfLoss {
  int64_t sentences, labels;
  const int64_t *offsets, *tags;
  const float *emissions, *start, *transitions, *end;
  const double* moves;  // exp(transitions - *peak_move)
  const float* peak_move;
  double* room;  // [2 x (words + sentences), labels]; backward reads what forward left there
  float* losses;
  const float* dlosses = nullptr;
  float* demissions = nullptr;
  // [chunks, labels + 2, labels], zeroed: transitions, then start and end. A GPU has one chunk.
  double* sums = nullptr;

  template <Isa>
  void run() const;
};

// A step, reduced to the factors that its elements need.
struct AdamWFactors {
  float gradient_scale;
  float beta1, mean_rate, beta2, square_rate;  // each rate is 1 - its beta
  float epsilon;
  float shrink;      // 1 - rate x weight decay
  float step_size;   // rate / (1 - beta1^number)
  float correction;  // 1 / sqrt(1 - beta2^number)
};

// Of several tensors, a chunk to a task. As a GPU's argument it must stay under 4 KiB.
struct AdamW {
  static constexpr int kMostTensors = 80;

  struct Tensor {
    int64_t first_chunk, count;
    const float* gradient;
    float *weight, *mean, *square;
  };

  AdamWFactors step;
  int64_t chunk_elements, chunks = 0;
  int count = 0;
  Tensor tensors[kMostTensors] = {};

  // The part of a tensor that is this chunk.
  constexpr Tensor chunk(int64_t number) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (tensors[middle].first_chunk <= number ? low : high) = middle;
    }
    const Tensor whole = tensors[low];
    const int64_t at = (number - whole.first_chunk) * chunk_elements;
    return {number,
            smaller(chunk_elements, whole.count - at),
            whole.gradient + at,
            whole.weight + at,
            whole.mean + at,
            whole.square + at};
  }

  template <Isa>
  void run() const;
};

}  // namespace job
}  // namespace quadriga

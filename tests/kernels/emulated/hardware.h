#pragma once

// quadriga/kernels/cuda/hardware.h for the CPU. Blocks run in turn, and a block's threads are
// fibres. Each warp runs as far ahead of the next as it can, so a missing wait gives a wrong
// result.

#include <ucontext.h>

#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <cstring>
// NOLINTNEXTLINE(modernize-deprecated-headers): CUDA has these functions in the global namespace
#include <math.h>

namespace quadriga::gpu {
namespace emulated {

enum class State : uint8_t { kNew, kReady, kWaitsForWarp, kWaitsForBlock, kDone };

struct Fibre {
  static constexpr size_t kStack = 64 << 10;

  State state;
  std::jmp_buf place;
  uint32_t offer[8];  // to the other lanes
};

inline Fibre fibres[1024];
inline std::jmp_buf scheduler;
inline int current = 0;
inline int64_t block[2];
inline char* shared = nullptr;
inline void (*body)(const void*) = nullptr;
inline const void* argument = nullptr;

inline void pause(State state) {
  fibres[current].state = state;
  if (_setjmp(fibres[current].place) == 0) _longjmp(scheduler, 1);
}

inline void resume(char* stacks) {
  if (_setjmp(scheduler) != 0) return;
  if (fibres[current].state != State::kNew) _longjmp(fibres[current].place, 1);
  static ucontext_t context;
  if (context.uc_stack.ss_sp == nullptr) getcontext(&context);
  context.uc_stack = {stacks + current * Fibre::kStack, 0, Fibre::kStack};
  makecontext(
      &context,
      [] {
        body(argument);
        pause(State::kDone);
      },
      0);
  setcontext(&context);
}

// How many of these threads were in `state`. They are ready now.
inline int release(State state, int first, int end) {
  int count = 0;
  for (int i = first; i < end; ++i) {
    if (fibres[i].state != state) continue;
    fibres[i].state = State::kReady;
    ++count;
  }
  return count;
}

inline void run_block(int threads, char* stacks) {
  for (int i = 0; i < threads; ++i) fibres[i].state = State::kNew;
  do {
    for (int first = 0; first < threads; first += 32) {
      for (int waiting = 32; waiting > 0;
           waiting = release(State::kWaitsForWarp, first, first + 32)) {
        if (waiting != 32) std::abort();  // only some lanes came to a shuffle
        for (current = first; current < first + 32; ++current) {
          if (fibres[current].state <= State::kReady) resume(stacks);
        }
      }
    }
  } while (release(State::kWaitsForBlock, 0, threads) > 0);
}

inline void run(const unsigned* blocks, int threads, int shared_bytes) {
  constexpr int kGuard = 1024;
  char* const stacks = static_cast<char*>(std::malloc(threads * Fibre::kStack));
  shared = static_cast<char*>(std::malloc(shared_bytes + kGuard));
  for (block[1] = 0; block[1] < blocks[1]; ++block[1]) {
    for (block[0] = 0; block[0] < blocks[0]; ++block[0]) {
      std::memset(shared, 0xff, shared_bytes + kGuard);  // NaN in every type
      run_block(threads, stacks);
      for (int i = 0; i < kGuard; ++i) {
        if (shared[shared_bytes + i] != '\xff') std::abort();
      }
    }
  }
  std::free(shared);
  std::free(stacks);
}

// Every lane offers `mine`, and `read` may then look at any lane's.
template <class T, class Read>
void exchange(const T& mine, const Read& read) {
  static_assert(sizeof(T) <= sizeof(Fibre::offer));
  std::memcpy(fibres[current].offer, &mine, sizeof(T));
  pause(State::kWaitsForWarp);
  read([](int lane) {
    T theirs;
    std::memcpy(&theirs, fibres[current / 32 * 32 + lane].offer, sizeof(T));
    return theirs;
  });
  pause(State::kWaitsForWarp);
}

}  // namespace emulated

#ifndef QUADRIGA_CAPABILITY
#define QUADRIGA_CAPABILITY 90
#endif
inline constexpr bool kHasTensorCores = QUADRIGA_CAPABILITY >= 80;

inline int thread() { return emulated::current; }
inline int64_t block_x() { return emulated::block[0]; }
inline int64_t block_y() { return emulated::block[1]; }
inline void wait_for_block() { emulated::pause(emulated::State::kWaitsForBlock); }
inline void wait_for_warp() { emulated::pause(emulated::State::kWaitsForWarp); }
inline char* shared_memory() { return emulated::shared; }

template <class T>
T from_lane(T value, int lane) {
  T found{};
  emulated::exchange(value, [&](const auto& of) { found = of(lane); });
  return found;
}

template <class T>
void add_atomically(T* sum, T value) {
  *sum += value;
}

template <class T>
void store_whole(void* to, const T& value) {
  *static_cast<T*>(to) = value;
}

template <bool IsBf16>
float widen(uint16_t bits) {
  if constexpr (IsBf16) return __builtin_bit_cast(float, uint32_t{bits} << 16);
  return __builtin_bit_cast(_Float16, bits);
}

template <bool IsBf16>
uint32_t narrow(float low, float high) {
  const auto round = [](float value) -> uint32_t {
    if constexpr (!IsBf16) return __builtin_bit_cast(uint16_t, static_cast<_Float16>(value));
    const auto bits = __builtin_bit_cast(uint32_t, value);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return round(low) | round(high) << 16;
}

template <bool Transposed>
void load_matrices(uint32_t (&to)[4], const void* row) {
  const int r = thread() % 32 / 4;
  const int c = thread() % 4 * 2;
  emulated::exchange(static_cast<const uint16_t*>(row), [&](const auto& row_of) {
    for (int m = 0; m < 4; ++m) {
      const auto element = [&](int column) -> uint32_t {
        return Transposed ? row_of(8 * m + column)[r] : row_of(8 * m + r)[column];
      };
      to[m] = element(c) | element(c + 1) << 16;
    }
  });
}

template <bool IsBf16>
void multiply_add(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  struct Operands {
    uint32_t a[4], b[2];
  };
  emulated::exchange(Operands{{a[0], a[1], a[2], a[3]}, {b0, b1}}, [&](const auto& of) {
    for (int i = 0; i < 4; ++i) {
      for (int k = 0; k < 16; ++k) {
        const int holder = k % 8 / 2;
        const uint32_t left = of(thread() % 32 / 4 * 4 + holder).a[i / 2 + k / 8 * 2];
        const uint32_t right = of((thread() % 4 * 2 + i % 2) * 4 + holder).b[k / 8];
        c[i] += widen<IsBf16>(left >> k % 2 * 16) * widen<IsBf16>(right >> k % 2 * 16);
      }
    }
  });
}

}  // namespace quadriga::gpu

#define QUADRIGA_ENTRY(name, threads, resident, ...)                                             \
  extern "C" [[gnu::visibility("default")]] void entry(const unsigned* blocks, int shared_bytes, \
                                                       const void* job) {                        \
    namespace emulated = quadriga::gpu::emulated;                                                \
    emulated::body = [](const void* given) { __VA_ARGS__(*static_cast<const Job*>(given)); };    \
    emulated::argument = job;                                                                    \
    emulated::run(blocks, threads, shared_bytes);                                                \
  }

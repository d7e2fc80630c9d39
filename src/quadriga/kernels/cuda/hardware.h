#pragma once

// All that the GPU kernels ask of the hardware. It comes first in each program. The tests put
// tests/kernels/emulated/hardware.h in its place, and run the kernels on the CPU.

#include <cstdint>

namespace quadriga::gpu {

inline constexpr bool kHasTensorCores = __CUDA_ARCH__ >= 800;

inline int thread() { return threadIdx.x; }
inline int64_t block_x() { return blockIdx.x; }
inline int64_t block_y() { return blockIdx.y; }
inline void wait_for_block() { __syncthreads(); }
inline void wait_for_warp() { __syncwarp(); }

inline char* shared_memory() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

// What another thread of this warp gives. All 32 must call it.
template <class T>
T from_lane(T value, int lane) {
  return __shfl_sync(~0U, value, lane);
}

template <class T>
void add_atomically(T* sum, T value) {
  atomicAdd(sum, value);
}

// To global memory, in as few stores as can be. An assignment would be taken apart into words.
template <class T>
void store_whole(void* to, const T& value) {
  const auto* const words = reinterpret_cast<const uint32_t*>(&value);
  if constexpr (sizeof(T) == 8) {
    __stwb(static_cast<uint2*>(to), make_uint2(words[0], words[1]));
  } else if constexpr (sizeof(T) % 16 == 0) {
#pragma unroll
    for (int i = 0; i < sizeof(T) / 4; i += 4) {
      __stwb(static_cast<uint4*>(to) + i / 4,
             make_uint4(words[i], words[i + 1], words[i + 2], words[i + 3]));
    }
  } else {
    *static_cast<T*>(to) = value;
  }
}

template <bool IsBf16>
float widen(uint16_t bits) {
  if constexpr (IsBf16) {
    return __uint_as_float(uint32_t{bits} << 16);
  } else {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
}

// Two numbers, rounded to 16 bits each.
template <bool IsBf16>
uint32_t narrow(float low, float high) {
  uint32_t both;
  if constexpr (IsBf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  } else {
    asm("{ .reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b}; }"
        : "=r"(both)
        : "f"(low), "f"(high));
  }
  return both;
}

// Four 8 x 8 matrices of 16-bit numbers in shared memory. Lane 8m + r names row r of matrix m, and
// lane 4r + c gets elements 2c and 2c + 1 of row r of each, or of its transpose.
template <bool Transposed>
void load_matrices(uint32_t (&to)[4], const void* row) {
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(row));
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  }
}

// c [16, 8] += a [16, 16] x b [16, 8], by the whole warp. Each is in 8 x 8 matrices, spread over
// the lanes as above: a's by columns, and b's transposed.
#define QUADRIGA_MMA(type)                                                            \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
template <bool IsBf16>
void multiply_add(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  if constexpr (IsBf16) {
    QUADRIGA_MMA("bf16");
  } else {
    QUADRIGA_MMA("f16");
  }
}

}  // namespace quadriga::gpu

// Without it, a job whose arrays are indexed is first copied to each thread's own memory.
#if __CUDA_ARCH__ >= 700
#define QUADRIGA_IN_PLACE __grid_constant__
#else
#define QUADRIGA_IN_PLACE
#endif

#define QUADRIGA_ENTRY(name, threads, resident, ...)              \
  extern "C" __global__ void __launch_bounds__(threads, resident) \
      name(const QUADRIGA_IN_PLACE Job job) {                     \
    __VA_ARGS__(job);                                             \
  }

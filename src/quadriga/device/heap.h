#pragma once

#include <cstdint>

// The process's heap, as training needs it.
namespace quadriga::heap {

// By default glibc returns each large block to the kernel, and the next step faults it in again.
void keep_freed_memory();
// Back to the thresholds that glibc reaches by itself once it has seen large blocks.
void release_freed_memory();

// Freed memory then leaves gaps, whose sum no plan can know. From now on they go back to the kernel
// whenever a new tensor would take the resident size past `bytes`.
void hold_to(int64_t bytes);

}  // namespace quadriga::heap

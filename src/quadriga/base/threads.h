#pragma once

#include <cstddef>
#include <functional>

namespace quadriga {

// The cores that this process can keep busy: its affinity mask, capped by the CPU quota of its
// control groups. At least 1.
int usable_cores();

// Calls body(0) ... body(count - 1) on at most `threads` threads, the caller's among them. If
// calls throw, the exception of the lowest index is rethrown, whatever the number of threads;
// higher indices may not have run.
void for_each_index(size_t count, int threads, const std::function<void(size_t)>& body);

}  // namespace quadriga

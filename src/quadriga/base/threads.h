#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace quadriga {

// The numbers of the cores in this process's affinity mask.
std::vector<int> allowed_cores();

// How many it can keep busy: those, capped by the CPU quota of its
// control groups. At least 1.
int usable_cores();

// Calls body(0) ... body(count - 1) on at most `threads` threads, the caller's among them. If
// calls throw, the exception of the lowest index is rethrown, whatever the number of threads;
// higher indices may not have run.
void for_each_index(size_t count, int threads, const std::function<void(size_t)>& body);

}  // namespace quadriga

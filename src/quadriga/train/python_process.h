#pragma once

#include "quadriga/base/python.h"

namespace quadriga {

// The helper as a process of its own, under $QUADRIGA_PYTHON or else the interpreter of the build.
// It starts at the first request. It ends with the last copy of the result, or with this process.
Python python_process();

}  // namespace quadriga

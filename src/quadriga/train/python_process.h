#pragma once

#include "quadriga/base/python.h"

namespace quadriga {

// $QUADRIGA_PYTHON, or else the interpreter of the build.
std::string python_interpreter();

// The helper as a process of its own, under that.
// It starts at the first request. It ends with the last copy of the result, or with this process.
Python python_process();

}  // namespace quadriga

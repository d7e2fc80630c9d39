#include <pybind11/pybind11.h>

#include "quadriga/build.h"

PYBIND11_MODULE(_core, module) { module.attr("version") = quadriga::build::kRelease; }

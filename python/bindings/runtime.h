#pragma once

#include "python/bindings/object.h"
#include "quadriga/device/lazy.h"

namespace quadriga::python {

// See _xla.py for `back_end`.
std::unique_ptr<lazy::Runtime> runtime_on(const Object& back_end);

}  // namespace quadriga::python

#pragma once

#include <memory>

#include "quadriga/tasks/builder.h"

namespace quadriga::classification {

std::unique_ptr<TaskBuilder> make_builder();

}  // namespace quadriga::classification

#pragma once

#include <memory>

#include "quadriga/tasks/builder.h"

namespace quadriga::tagging {

std::unique_ptr<TaskBuilder> make_builder();

}  // namespace quadriga::tagging

#pragma once

#include <memory>

#include "quadriga/tasks/builder.h"

namespace quadriga::table_qa {

// Answers to questions about tables, through programs that a parser writes.
std::unique_ptr<TaskBuilder> make_builder();

}  // namespace quadriga::table_qa

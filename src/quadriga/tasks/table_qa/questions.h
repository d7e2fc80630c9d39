#pragma once

#include "quadriga/tables/program_cache.h"
#include "quadriga/tasks/row_file.h"

namespace quadriga::table_qa {

struct QuestionOptions {
  std::string table_column_name;
  std::string table_file;
};

// Gives `job` the examples of each of the run's files, and their part of its identity. Training and
// validation questions get their programs from `cache`.
void add_questions(Job& job, const TaskInputs& inputs, const QuestionOptions& options,
                   const std::shared_ptr<tables::ProgramCache>& cache);

}  // namespace quadriga::table_qa

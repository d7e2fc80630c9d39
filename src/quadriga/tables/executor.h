#pragma once

#include "quadriga/tables/question.h"

namespace quadriga::tables {

// A number, or distinct values of one view, or nothing.
struct Answer {
  std::optional<double> number;
  const View* view = nullptr;
  std::vector<int32_t> values;

  size_t size() const { return number ? 1 : values.size(); }
  std::vector<std::string> texts() const;
  bool is(const Target& target) const;
};

// Of a call that gives rows, and of one that answers.
Rows rows_after(const Call& call, const Rows& rows, const Question& question);
Answer answer_after(const Call& call, const Rows& rows, const Question& question);

// One that is not well typed is a std::invalid_argument.
Answer execute(const Program& program, const Question& question);

}  // namespace quadriga::tables

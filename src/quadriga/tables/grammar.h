#pragma once

#include "quadriga/tables/executor.h"

// Which calls may come next. Types decide first. Then the calls are run, and those that add
// nothing are left out, such as a filter that keeps every row.
namespace quadriga::tables {

// A program's first calls, none of which answers.
struct Progress {
  explicit Progress(const Question& question) : rows(question.table->rows) {}

  std::vector<Call> calls;
  Rows rows;
  Span taken;      // the words of the cells and values that they name
  Span explained;  // those, their cues and their columns' names
};

// A call, with what it gives.
struct Step {
  Call call;
  Rows rows;
  Answer answer;
};

struct Grammar {
  int most_calls = 4;  // the one that answers among them

  // In the order of their rules. There is always one.
  std::vector<Step> steps(const Progress& progress, const Question& question) const;
};

Progress after(Progress progress, const Step& step, const Question& question);

// The words that name the call's cells and values.
Span words_taken(const Call& call, const Question& question);
Span words_explained(const Call& call, const Question& question);

}  // namespace quadriga::tables

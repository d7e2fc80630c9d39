#pragma once

#include "quadriga/tables/grammar.h"

namespace quadriga::tables {

// Finds programs that give a question's answer, the cheapest first. Most such programs are right by
// chance, so only those near the cheapest are kept. Its work is bounded by a count, not by time.
struct Search {
  Grammar grammar;
  int64_t most_programs = 60;
  double margin = 1.5;  // over the cheapest
  double most_cost = 7;

  std::vector<Program> programs(const Question& question, const Target& target) const;
};

}  // namespace quadriga::tables

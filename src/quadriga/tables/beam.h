#pragma once

#include "quadriga/tables/draft.h"

namespace quadriga::tables {

struct Parse {
  Program program;
  std::vector<std::string> answer;
  double log_probability = 0;
};

// Beam search for one question. Whoever scores the choices does so for many beams at once.
class Beam {
 public:
  Beam(const Grammar& grammar, const Question& question, size_t size);

  // None at the end. Their parents are places in the frontier before.
  const std::vector<Node>& frontier() const { return frontier_; }
  // With the log-probability of each choice of the frontier, in order.
  void advance(std::span<const float> scores);

  // The likeliest first.
  const std::vector<Parse>& parses() const { return parses_; }

 private:
  size_t size_;
  std::vector<Node> frontier_;
  std::vector<std::pair<Draft, double>> drafts_;  // one for each node
  std::vector<Parse> parses_;
};

// The answer that the parses together make likeliest, with their summed probability, and the best
// of their programs.
Parse likeliest_answer(std::span<const Parse> parses);

}  // namespace quadriga::tables

#pragma once

#include "quadriga/tables/traits.h"

namespace quadriga::tables {

// A rule that may come next, with the traits of the cheapest call that it leads to.
struct Choice {
  Rule rule;
  Flags<Trait> traits;
};

// A point at which the decoder chooses.
struct Node {
  static constexpr int32_t kRoot = -1;

  int32_t parent = kRoot;
  Choice taken{};  // from the parent
  Flags<Situation> situation;
  std::vector<Choice> choices;
};

// A program as it is written, one rule at a time. Whatever is chosen, it can be finished.
class Draft {
 public:
  // The question outlives it.
  Draft(const Grammar& grammar, const Question& question);

  // Ascending. None once it is whole.
  std::vector<Choice> choices() const;
  Node node(int32_t parent, const Choice& taken) const;
  // A rule that is not among the choices is a std::invalid_argument.
  Draft after(Rule rule) const;

  const Program& program() const { return program_; }
  bool is_whole() const { return written_ > 0 && written_ == step().call.size(); }
  const Answer& answer() const { return step().answer; }

 private:
  struct Stage {
    Progress progress;
    std::vector<Step> steps;
    std::vector<Appraisal> appraisals;
  };

  void begin_call(Progress progress);
  const Step& step() const { return stage_->steps[first_]; }

  Grammar grammar_;
  const Question* question_;
  Program program_;
  std::shared_ptr<const Stage> stage_;
  // The steps that start with the `written_` rules of the call in hand.
  size_t first_ = 0, end_ = 0;
  int written_ = 0;
};

// Programs that start alike share their nodes, so each choice is scored once.
struct Tree {
  Tree() = default;
  Tree(const std::vector<Program>& programs, const Grammar& grammar, const Question& question);

  std::vector<Node> nodes;  // parents first
  // For each program, its choices, counted through all nodes in order.
  std::vector<std::vector<int32_t>> paths;
};

}  // namespace quadriga::tables

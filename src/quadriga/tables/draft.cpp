#include "quadriga/tables/draft.h"

#include <algorithm>
#include <map>
#include <stdexcept>

namespace quadriga::tables {

Draft::Draft(const Grammar& grammar, const Question& question)
    : grammar_(grammar), question_(&question) {
  begin_call(Progress(question));
}

void Draft::begin_call(Progress progress) {
  auto stage = std::make_shared<Stage>(std::move(progress));
  stage->steps = grammar_.steps(stage->progress, *question_);
  for (const Step& one : stage->steps) {
    stage->appraisals.push_back(appraise(one, stage->progress, *question_));
  }
  first_ = 0;
  end_ = stage->steps.size();
  written_ = 0;
  stage_ = std::move(stage);
}

std::vector<Choice> Draft::choices() const {
  std::vector<Choice> all;
  if (is_whole()) return all;
  double cheapest = 0;
  for (size_t i = first_; i < end_; ++i) {
    const Rule rule = stage_->steps[i].call.rule(written_);
    const auto& [traits, cost] = stage_->appraisals[i];
    const bool is_new = all.empty() || all.back().rule != rule;
    if (is_new) all.push_back({rule});
    if (!is_new && cost >= cheapest) continue;
    all.back().traits = traits;
    cheapest = cost;
  }
  return all;
}

Node Draft::node(int32_t parent, const Choice& taken) const {
  return {parent, taken, situation_of(stage_->progress, *question_), choices()};
}

Draft Draft::after(Rule rule) const {
  if (is_whole()) throw std::invalid_argument("the program goes on after its answer");
  const std::span steps = std::span(stage_->steps).subspan(first_, end_ - first_);
  const auto left = std::ranges::equal_range(
      steps, rule, {}, [&](const Step& one) { return one.call.rule(written_); });
  if (left.empty()) throw std::invalid_argument("the grammar does not allow the program");
  Draft next = *this;
  next.program_.push_back(rule);
  next.first_ += left.begin() - steps.begin();
  next.end_ = next.first_ + left.size();
  const Step& chosen = left.front();
  if (++next.written_ == chosen.call.size() && chosen.call.role() != Role::kAnswers) {
    next.begin_call(tables::after(stage_->progress, chosen, *question_));
  }
  return next;
}

Tree::Tree(const std::vector<Program>& programs, const Grammar& grammar, const Question& question) {
  if (programs.empty()) return;
  std::vector drafts{Draft(grammar, question)};
  nodes.push_back(drafts[0].node(Node::kRoot, {}));
  std::vector<int32_t> first_choices{0};
  std::map<std::pair<int32_t, Rule>, int32_t> children;
  for (const Program& program : programs) {
    std::vector<int32_t>& path = paths.emplace_back();
    int32_t at = 0;
    for (const Rule rule : program) {
      const auto choice = std::ranges::find(nodes[at].choices, rule, &Choice::rule);
      path.push_back(first_choices[at] + static_cast<int32_t>(choice - nodes[at].choices.begin()));
      if (!children.contains({at, rule})) {
        Draft next = drafts[at].after(rule);
        if (next.is_whole()) break;
        children[{at, rule}] = static_cast<int32_t>(nodes.size());
        first_choices.push_back(first_choices.back() +
                                static_cast<int32_t>(nodes.back().choices.size()));
        nodes.push_back(next.node(at, *choice));
        drafts.push_back(std::move(next));
      }
      at = children.at({at, rule});
    }
  }
}

}  // namespace quadriga::tables

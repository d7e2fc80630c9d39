#include "quadriga/tables/search.h"

#include <map>

#include "quadriga/tables/traits.h"

namespace quadriga::tables {
namespace {

// Steps tried, times their rows.
constexpr int64_t kMostWork = 4'000'000;
constexpr int64_t kWorkOfStep = 20;

Program program_of(const Progress& progress, const Call& last) {
  Program program;
  const auto add = [&](const Call& call) {
    for (int place = 0; place < call.size(); ++place) program.push_back(call.rule(place));
  };
  for (const Call& call : progress.calls) add(call);
  add(last);
  return program;
}

}  // namespace

std::vector<Program> Search::programs(const Question& question, const Target& target) const {
  // By cost, and of equals the first found.
  std::multimap<double, Progress> open{{0, Progress(question)}};
  std::multimap<double, Program> found;
  const auto limit = [&] {
    return found.empty() ? most_cost : std::min(most_cost, found.begin()->first + margin);
  };
  for (int64_t work = 0; work < kMostWork && !open.empty() && open.begin()->first <= limit();) {
    const auto node = open.extract(open.begin());
    const Progress& progress = node.mapped();
    for (const Step& step : grammar.steps(progress, question)) {
      work += kWorkOfStep + std::ssize(progress.rows);
      const bool answers = step.call.role() == Role::kAnswers;
      if (answers && !step.answer.is(target)) continue;
      const double cost = node.key() + appraise(step, progress, question).cost;
      if (cost > limit()) continue;
      if (answers) {
        found.emplace(cost, program_of(progress, step.call));
      } else {
        open.emplace(cost, after(progress, step, question));
      }
    }
  }
  std::vector<Program> kept;
  for (const auto& [cost, program] : found) {
    if (cost <= limit() && std::ssize(kept) < most_programs) kept.push_back(program);
  }
  return kept;
}

}  // namespace quadriga::tables

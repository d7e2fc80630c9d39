#include "quadriga/train/plan/planner.h"

#include <map>

#include "quadriga/train/plan/fitter.h"

namespace quadriga {
namespace {

// For each length of pipeline, the choice that saves the most. If that offloads, and the host lacks
// the memory, so does the best that does not.
std::vector<Plan> frugal_choices(const Situation& situation) {
  std::map<std::pair<int, bool>, Plan> last;
  for (const Plan& choice : choices_in(situation))
    last[{choice.stages, choice.layout.offloads}] = choice;
  std::vector<Plan> frugal;
  for (const auto& [kind, choice] : last) {
    if (!choice.layout.offloads && last.contains({choice.stages, true})) {
      Fitter offloading(situation, last.at({choice.stages, true}));
      offloading.holds_its_state();
      const auto is_short = [](const Budget& one) { return one.is_host && one.headroom() < 0; };
      if (std::ranges::none_of(offloading.plan().budgets, is_short)) continue;
    }
    frugal.push_back(choice);
  }
  return frugal;
}

// Its activations are not known. The plainest layout that leaves them half as much as it holds
// itself, or else the one that leaves most.
std::optional<Plan> plan_for_foreign(const Situation& situation) {
  std::optional<Plan> best;
  for (const Plan& choice : choices_in(situation)) {
    Fitter fitter(situation, choice);
    if (!fitter.holds_its_state()) continue;
    const Budget& tightest = fitter.plan().tightest();
    if (tightest.headroom() >= tightest.peak() / 2) return fitter.plan();
    if (!best || tightest.headroom() > best->tightest().headroom()) best = fitter.plan();
  }
  return best;
}

}  // namespace

std::optional<Plan> best_plan(const Situation& situation) {
  if (situation.job.model.is_foreign) return plan_for_foreign(situation);
  std::optional<Plan> best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](Fitter& fitter) {
    if (!fitter.fit() || fitter.seconds() >= least) return;
    best = fitter.plan();
    least = fitter.seconds();
  };
  std::vector<Plan> choices = choices_in(situation);
  if (choices.front().strategy() == "data") {
    Fitter plainest(situation, choices.front());
    consider(plainest);
    if (best && plainest.has_good_pieces()) return best;
    choices.erase(choices.begin());
  }
  std::multimap<double, Fitter> by_promise;  // which fitting can only make worse
  for (const Plan& choice : choices) {
    const Fitter fitter(situation, choice);
    by_promise.emplace(fitter.seconds(), fitter);
  }
  for (auto& [promise, fitter] : by_promise) {
    if (promise < least) consider(fitter);
  }
  return best;
}

bool anything_fits(const Situation& situation) {
  return std::ranges::any_of(frugal_choices(situation), [&](const Plan& choice) {
    Fitter fitter(situation, choice);
    return fitter.holds_its_state() && fitter.one_example_at_a_time().fits();
  });
}

Plan leanest_plan(const Situation& situation) {
  std::vector<Plan> plans;
  for (const Plan& choice : frugal_choices(situation)) {
    plans.push_back(Fitter(situation, choice).one_example_at_a_time());
  }
  return std::ranges::max(plans, {}, [](const Plan& plan) { return plan.tightest().headroom(); });
}

}  // namespace quadriga

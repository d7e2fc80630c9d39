#include "quadriga/train/plan/plan.h"

#include <algorithm>

#include "quadriga/base/strings.h"

namespace quadriga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, sharding, stages_of_blocks, in_flight, recomputes,
                                   offloads, base_type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Holdings, weights, gradients, optimiser, activations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, worker, device, is_host, stages, holdings, reserve,
                                   limit, runtime)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, layout, stages, piece_tokens, evaluation_tokens, budgets)

std::string Plan::strategy() const {
  if (layout.sharding != Sharding::kNothing) return cat("zero", static_cast<int>(layout.sharding));
  return stages > 1 ? "pipeline" : "data";
}

const Budget& Plan::tightest() const {
  return *std::ranges::min_element(budgets, {}, &Budget::headroom);
}

std::string Plan::encode() const { return nlohmann::json(*this).dump(); }

Plan Plan::decode(const std::string& text) { return nlohmann::json::parse(text); }

}  // namespace quadriga

#include "quadriga/train/plan/crowds.h"

#include <map>

#include "quadriga/parallel/timetable.h"

namespace quadriga {
namespace {

// Of what a block would keep, its input is about this much.
constexpr double kInputShare = 0.1;

}  // namespace

std::vector<Crowd> crowds_of(const Model& model, const Layout& layout, size_t pieces) {
  std::vector<Crowd> crowds;
  if (layout.in_flight == 1) {
    for (size_t piece = 0; piece < pieces; ++piece) crowds.push_back({0, {{piece, 1}}});
    return crowds;
  }
  const std::vector<BlockWork> work = work_of_blocks(model, layout.recomputes);
  std::map<size_t, std::map<size_t, double>> held;                        // by piece, then stage
  std::map<std::pair<size_t, size_t>, std::pair<double, Crowd>> fullest;  // likewise
  for (const Turn& turn : Timetable::of(model, layout, pieces).turns) {
    const size_t stage = layout.stage_of(turn.block);
    const auto working =
        static_cast<double>(model.blocks[turn.block]->cost({1, 1}).kept_elements + 1);
    const double kept =
        work[turn.block].backward ? working * (layout.recomputes ? kInputShare : 1) : 0;
    held[turn.piece][stage] += turn.backward ? -kept : kept;

    Crowd crowd{stage};
    double total = 0;
    for (auto& [piece, by_stage] : held) {
      crowd.members.push_back({piece, by_stage[stage] + (piece == turn.piece ? working : 0)});
      total += crowd.members.back().weight;
    }
    auto& best = fullest[{turn.piece, stage}];
    if (total > best.first) best = {total, std::move(crowd)};
    if (turn.ends_piece) held.erase(turn.piece);
  }
  for (auto& [key, best] : fullest) crowds.push_back(std::move(best.second));
  return crowds;
}

}  // namespace quadriga

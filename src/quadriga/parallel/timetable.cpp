#include "quadriga/parallel/timetable.h"

#include <algorithm>

namespace quadriga {
namespace {

constexpr int64_t kUsualLength = 128;

bool has_trained_weights(const Block& block) {
  return std::ranges::any_of(block.parameters(), [](const auto& parameter) {
    return parameter->role() == Parameter::Role::kTrained;
  });
}

struct Leg {
  size_t block, stage;
  bool backward;
  double duration;
};

std::vector<Leg> route_of(const Model& model, const Layout& layout,
                          const std::vector<double>& speeds) {
  const std::vector<BlockWork> work = work_of_blocks(model, layout.recomputes);
  std::vector<Leg> route;
  const auto add = [&](size_t block, bool backward, double amount) {
    const size_t stage = layout.stage_of(block);
    route.push_back({block, stage, backward, speeds.empty() ? amount : amount / speeds[stage]});
  };
  for (size_t block = 0; block < work.size(); ++block) add(block, false, work[block].forward);
  for (size_t block = work.size(); block-- > 0;) {
    if (const std::optional<double> amount = work[block].backward) add(block, true, *amount);
  }
  return route;
}

}  // namespace

std::vector<BlockWork> work_of_blocks(const Model& model, bool recomputes) {
  // With an encoder and a decoder, a token goes through one of the two.
  const double share = model.encoder_blocks > 0 && model.has_decoder ? 0.5 : 1;
  std::vector<BlockWork> all;
  bool is_reached = false;
  for (const auto& block : model.blocks) {
    const bool is_last = block == model.blocks.back();
    is_reached |= has_trained_weights(*block) || is_last;
    double trained = 0;
    double elements = 1;
    for (const auto& parameter : block->parameters()) {
      const auto count = static_cast<double>(parameter->elements());
      elements += count;
      if (parameter->role() == Parameter::Role::kTrained) trained += count;
    }
    BlockWork& work = all.emplace_back();
    work.forward = share * static_cast<double>(block->cost({1, kUsualLength}).multiply_adds + 1);
    const double again = recomputes && !is_last ? 1 : 0;
    if (is_reached) work.backward = work.forward * (again + 1 + trained / elements);
  }
  return all;
}

Timetable Timetable::of(const Model& model, const Layout& layout, size_t pieces,
                        const std::vector<double>& speeds) {
  struct Flight {
    size_t piece;
    size_t leg = 0;
    double ready = 0;
  };
  const std::vector<Leg> route = route_of(model, layout, speeds);
  std::vector<double> free_at(std::ranges::max(route, {}, &Leg::stage).stage + 1);
  const auto start_of = [&](const Flight& flight) {
    return std::max(flight.ready, free_at[route[flight.leg].stage]);
  };

  Timetable table;
  std::vector<Flight> flights;  // oldest first
  size_t started = 0;
  while (started < std::min(pieces, layout.in_flight)) flights.push_back({started++});
  while (!flights.empty()) {
    const auto flight = std::ranges::min_element(flights, {}, start_of);
    const Leg& leg = route[flight->leg];
    const double end = start_of(*flight) + leg.duration;
    flight->ready = free_at[leg.stage] = end;
    table.duration = std::max(table.duration, end);
    table.turns.push_back({flight->piece, leg.block, leg.backward, ++flight->leg == route.size()});
    if (!table.turns.back().ends_piece) continue;
    flights.erase(flight);
    if (started < pieces) flights.push_back({started++, 0, end});
  }
  return table;
}

}  // namespace quadriga

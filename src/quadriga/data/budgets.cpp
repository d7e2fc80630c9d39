#include "quadriga/data/budgets.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

namespace quadriga {
namespace {

// A smaller budget is worth compiling if it saves this share of all work and, in a short run, as
// much as so many of the largest pieces take.
constexpr double kLeastSaving = 0.03;
constexpr double kFewestPiecesSaved = 8;

// Up to a multiple of 8, with at most an eighth added beyond that.
int64_t rounded(int64_t size) {
  const auto unit = std::max<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(size)) / 8, 8);
  return std::max<int64_t>((size + unit - 1) / unit, 1) * unit;
}

// In tokens. Attention works on a grid of [sequences, longest, longest], and in a model of the
// usual width so many of its cells cost what a token's matrix products do.
double work_of(const Extents& extents) {
  constexpr double kCellsForToken = 2048;
  double work = 0;
  for (const std::string stack : {"/sequences/", "/target/sequences/"}) {
    if (!extents.contains(stack + "rows")) continue;
    const auto size = [&](const char* name) {
      return static_cast<double>(extents.at(stack + name));
    };
    work += size("rows") + size("sequences") * size("longest") * size("longest") / kCellsForToken;
  }
  return work;
}

bool holds(const Extents& budget, const Extents& piece) {
  return std::ranges::equal(budget | std::views::values, piece | std::views::values,
                            std::greater_equal());
}

// A budget is the least that holds the pieces up to some place in their order of work. The places
// are chosen one at a time, each for the most that it saves.
std::vector<Extents> budgets_for(std::vector<Extents> pieces) {
  std::ranges::stable_sort(pieces, {}, work_of);
  std::vector<double> work;
  Extents so_far;
  for (Extents& piece : pieces) {
    for (const auto& [path, size] : piece) so_far[path] = std::max(so_far[path], rounded(size));
    work.push_back(work_of(piece = so_far));
  }
  std::set<size_t> places{pieces.size() - 1};
  double total = work.back() * static_cast<double>(work.size());
  while (places.size() < Budgets::kMostForeseen) {
    const auto saving = [&](size_t place) {
      const auto above = places.lower_bound(place);
      const size_t first = above == places.begin() ? 0 : *std::prev(above) + 1;
      return (work[*above] - work[place]) * static_cast<double>(place + 1 - first);
    };
    const size_t best = std::ranges::max(std::views::iota(size_t{0}, work.size()), {}, saving);
    if (saving(best) <= std::max(kLeastSaving * total, kFewestPiecesSaved * work.back())) break;
    total -= saving(best);
    places.insert(best);
  }
  return places | std::views::transform([&](size_t place) { return pieces[place]; }) |
         std::ranges::to<std::vector>();
}

}  // namespace

void Budgets::foresee(const std::vector<Extents>& pieces) {
  std::map<Kind, std::vector<Extents>> kinds;
  for (const Extents& piece : pieces)
    kinds[piece | std::views::keys | std::ranges::to<Kind>()].push_back(piece);
  for (auto& [kind, alike] : kinds) by_kind_[kind] = budgets_for(std::move(alike));
}

// Extents that must be equal, such as those of ids and their keys, stay so: all go by one rule.
Extents Budgets::for_piece(const Extents& piece) {
  std::vector<Extents>& known = by_kind_[piece | std::views::keys | std::ranges::to<Kind>()];
  for (const Extents& budget : known) {
    if (holds(budget, piece)) return budget;
  }
  // In generation, the longest sequence goes on growing.
  constexpr int64_t kLeastLongest = 32;
  Extents larger = known.empty() ? Extents() : known.back();
  for (const auto& [path, size] : piece) {
    if (larger[path] >= std::max<int64_t>(size, 1)) continue;
    const bool is_longest = path.ends_with("longest");
    larger[path] = rounded(is_longest ? std::max(size * 3 / 2, kLeastLongest) : size * 5 / 4);
  }
  return known.emplace_back(std::move(larger));
}

}  // namespace quadriga

#include "quadriga/tasks/relations/geometry.h"

#include <cmath>

namespace quadriga::relations {
namespace {

// Negative where they overlap.
double gap_across(const Box& a, const Box& b) {
  return std::max(a.left - b.right, b.left - a.right);
}
double gap_down(const Box& a, const Box& b) { return std::max(a.top - b.bottom, b.top - a.bottom); }

double gap_between(const Box& a, const Box& b) {
  return std::hypot(std::max(gap_across(a, b), 0.0), std::max(gap_down(a, b), 0.0));
}

bool starts_beyond(const Box& head, const Box& tail) {
  return head.left >= tail.right || head.top >= tail.bottom;
}

std::pair<Box, Box> boxes_of(const LinkedPage& page, const Pair& pair) {
  const auto [head, tail] = page.link(pair);
  return {page.page->entities[head].box, page.page->entities[tail].box};
}

}  // namespace

void rank_by_nearness(LinkedPage& page) {
  std::vector<std::tuple<bool, double, double, Pair*>> order;
  for (Pair& pair : page.pairs) {
    const auto [head, tail] = boxes_of(page, pair);
    const double between_centres = std::hypot(head.left + head.right - tail.left - tail.right,
                                              head.top + head.bottom - tail.top - tail.bottom);
    order.emplace_back(starts_beyond(head, tail), gap_between(head, tail), between_centres, &pair);
  }
  std::ranges::sort(order);
  std::vector<int32_t> heads_of(page.candidates.size());
  std::vector<int32_t> tails_of(page.candidates.size());
  for (const auto& entry : order) {
    Pair& pair = *std::get<Pair*>(entry);
    pair.nearer_heads = heads_of[pair.tail]++;
    pair.nearer_tails = tails_of[pair.head]++;
  }
}

void add_features(const LinkedPage& page, const Pair& pair, std::vector<float>& features) {
  const auto [head, tail] = boxes_of(page, pair);
  // About a line of text, below which distances are linear, and above which they are logarithmic.
  const double line = std::max(page.page->width, page.page->height) / 100;
  const auto far = [&](double distance) { return std::asinh(distance / line) / 2; };
  // The share of the shorter of two ranges that the other covers.
  const auto covered = [&](double gap, double first, double second) {
    return std::clamp(-gap / std::max(std::min(first, second), line / 10), 0.0, 1.0);
  };
  const auto is = [](bool holds) { return holds ? 1.0 : 0.0; };
  const double head_width = head.right - head.left, head_height = head.bottom - head.top;
  const double tail_width = tail.right - tail.left, tail_height = tail.bottom - tail.top;
  const double same_row = covered(gap_down(head, tail), head_height, tail_height);
  const double same_column = covered(gap_across(head, tail), head_width, tail_width);
  const double centres_across = (tail.left + tail.right - head.left - head.right) / 2;
  const double centres_down = (tail.top + tail.bottom - head.top - head.bottom) / 2;
  const auto all = std::to_array<double>({
      far(tail.left - head.left),
      far(tail.left - head.right),
      far(tail.right - head.right),
      far(tail.top - head.top),
      far(tail.top - head.bottom),
      far(tail.bottom - head.bottom),
      far(centres_across),
      far(centres_down),
      far(std::abs(centres_across)),
      far(std::abs(centres_down)),
      far(gap_between(head, tail)),
      far(head_width),
      far(head_height),
      far(tail_width),
      far(tail_height),
      same_row,
      same_column,
      same_row * is(centres_across > 0),
      same_column * is(centres_down > 0),
      is(starts_beyond(head, tail)),
      is(pair.nearer_heads == 0),
      is(pair.nearer_heads == 1),
      std::log1p(pair.nearer_heads) / 2,
      is(pair.nearer_tails == 0),
      is(pair.nearer_tails == 1),
      std::log1p(pair.nearer_tails) / 2,
      is(pair.nearer_heads == 0) * same_row,
      is(pair.nearer_heads == 0) * same_column,
  });
  static_assert(all.size() == kPairFeatures);
  for (const double feature : all) features.push_back(static_cast<float>(feature));
}

}  // namespace quadriga::relations

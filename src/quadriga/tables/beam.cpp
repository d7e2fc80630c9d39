#include "quadriga/tables/beam.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace quadriga::tables {

Beam::Beam(const Grammar& grammar, const Question& question, size_t size) : size_(size) {
  drafts_.emplace_back(Draft(grammar, question), 0);
  frontier_.push_back(drafts_[0].first.node(Node::kRoot, {}));
}

void Beam::advance(std::span<const float> scores) {
  struct Extension {
    double score;
    int32_t parent;
    Choice choice;
  };
  std::vector<Extension> extensions;
  for (int32_t parent = 0; parent < std::ssize(frontier_); ++parent) {
    for (const Choice& choice : frontier_[parent].choices) {
      const double score = drafts_[parent].second + scores[extensions.size()];
      extensions.push_back(
          {std::isnan(score) ? -std::numeric_limits<double>::infinity() : score, parent, choice});
    }
  }
  std::ranges::stable_sort(extensions, std::greater(), &Extension::score);
  extensions.resize(std::min(extensions.size(), size_));

  const auto earlier = std::exchange(drafts_, {});
  frontier_.clear();
  for (const auto& [score, parent, choice] : extensions) {
    // Scores only fall from here on.
    if (parses_.size() == size_ && score <= parses_.back().log_probability) break;
    Draft next = earlier[parent].first.after(choice.rule);
    if (next.is_whole()) {
      const auto place =
          std::ranges::upper_bound(parses_, score, std::greater(), &Parse::log_probability);
      parses_.insert(place, {next.program(), next.answer().texts(), score});
      if (parses_.size() > size_) parses_.pop_back();
    } else {
      frontier_.push_back(next.node(parent, choice));
      drafts_.emplace_back(std::move(next), score);
    }
  }
}

Parse likeliest_answer(std::span<const Parse> parses) {
  Parse best;
  double most = -1;
  for (const Parse& parse : parses) {
    double sum = 0;
    for (const Parse& other : parses) {
      if (other.answer == parse.answer) sum += std::exp(other.log_probability);
    }
    if (sum <= most) continue;
    most = sum;
    best = {parse.program, parse.answer, std::log(sum)};
  }
  return best;
}

}  // namespace quadriga::tables

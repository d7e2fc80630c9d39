#include "quadriga/metrics/label_scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace quadriga {
namespace {

using Numbers = std::vector<double>;

double mean(const Numbers& numbers) {
  if (numbers.empty()) return 0;
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

double correlation(double covariance, double one_variance, double other_variance) {
  const double scale = std::sqrt(one_variance * other_variance);
  return scale == 0 ? 0 : std::clamp(covariance / scale, -1.0, 1.0);
}

// Taking the first number off them all makes the deviations of a constant exactly 0.
Numbers deviations(Numbers numbers) {
  const double first = numbers.empty() ? 0 : numbers.front();
  for (double& number : numbers) number -= first;
  const double centre = mean(numbers);
  for (double& number : numbers) number -= centre;
  return numbers;
}

double pearson(const Numbers& one, const Numbers& other) {
  const auto dot = [](const Numbers& a, const Numbers& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const Numbers x = deviations(one);
  const Numbers y = deviations(other);
  return correlation(dot(x, y), dot(x, x), dot(y, y));
}

// Equal numbers share the mean of their ranks. A NaN has no rank, and makes the correlation NaN.
Numbers ranks(Numbers numbers) {
  if (std::ranges::any_of(numbers, [](double x) { return std::isnan(x); })) return numbers;
  Numbers sorted = numbers;
  std::ranges::sort(sorted);
  for (double& number : numbers) {
    const auto [first, last] = std::ranges::equal_range(sorted, number);
    number = static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2;
  }
  return numbers;
}

}  // namespace

void LabelScores::add(std::span<const int64_t> predicted, std::span<const int64_t> gold) {
  const std::set<int64_t> given(predicted.begin(), predicted.end());
  const std::set<int64_t> wanted(gold.begin(), gold.end());
  for (const int64_t label : given) ++by_label_[label].output;
  for (const int64_t label : wanted) {
    by_label_[label] += {.reference = 1, .shared = given.contains(label) ? 1 : 0};
  }
  ++examples_;
  if (given == wanted) ++exact_;
}

void LabelScores::merge(const LabelScores& other) {
  for (const auto& [label, counts] : other.by_label_) by_label_[label] += counts;
  examples_ += other.examples_;
  exact_ += other.exact_;
}

std::map<std::string, double> LabelScores::scores() const {
  Overlap total;
  Numbers f1s;
  for (const auto& [label, counts] : by_label_) {
    total += counts;
    f1s.push_back(counts.f1());
  }
  std::map<std::string, double> scores = {
      {"accuracy", ratio(exact_, examples_)}, {"micro_f1", total.f1()}, {"macro_f1", mean(f1s)}};
  if (several_) {
    scores["f1"] = total.f1();
    return scores;
  }
  const double positive = by_label_.contains(1) ? by_label_.at(1).f1() : 0;
  scores["f1"] = labels_ == 2 ? positive : mean(f1s);
  scores["matthews_correlation"] = matthews_correlation();
  return scores;
}

// The correlation of the predicted and the gold labels as one-hot vectors.
double LabelScores::matthews_correlation() const {
  double covariance = 0;
  double predicted_variance = 0;
  double gold_variance = 0;
  for (const auto& [label, counts] : by_label_) {
    const double predicted = ratio(counts.output, examples_);
    const double gold = ratio(counts.reference, examples_);
    covariance += ratio(counts.shared, examples_) - predicted * gold;
    predicted_variance += predicted * (1 - predicted);
    gold_variance += gold * (1 - gold);
  }
  return correlation(covariance, predicted_variance, gold_variance);
}

void RegressionScores::add(double predicted, double gold) {
  predicted_.push_back(predicted);
  gold_.push_back(gold);
}

void RegressionScores::merge(const RegressionScores& other) {
  predicted_.append_range(other.predicted_);
  gold_.append_range(other.gold_);
}

std::map<std::string, double> RegressionScores::scores() const {
  Numbers squares(gold_.size());
  for (size_t i = 0; i < gold_.size(); ++i) squares[i] = std::pow(predicted_[i] - gold_[i], 2);
  return {{"mse", mean(squares)},
          {"pearson", pearson(predicted_, gold_)},
          {"spearmanr", pearson(ranks(predicted_), ranks(gold_))}};
}

}  // namespace quadriga

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "quadriga/metrics/overlap.h"

// Scores of whole texts, as scikit-learn and SciPy give them. One that is undefined is 0.
namespace quadriga {

class LabelScores {
 public:
  // With `several`, an example may have any number of labels. Otherwise it has one.
  explicit LabelScores(int64_t labels, bool several = false) : labels_(labels), several_(several) {}

  // Sets of label ids. A gold id of `labels` or more stands for a label that the model lacks.
  void add(std::span<const int64_t> predicted, std::span<const int64_t> gold);
  void merge(const LabelScores& other);

  // accuracy (of whole sets), micro_f1, macro_f1 (over the labels that occur) and f1, which is
  // micro with `several`, else that of label 1 among two, else macro. Without `several`, also
  // matthews_correlation.
  std::map<std::string, double> scores() const;

 private:
  double matthews_correlation() const;

  int64_t labels_;
  bool several_;
  std::map<int64_t, Overlap> by_label_;
  int64_t examples_ = 0;
  int64_t exact_ = 0;
};

// Keeps both numbers of each example, which ranks need.
class RegressionScores {
 public:
  void add(double predicted, double gold);
  void merge(const RegressionScores& other);

  // mse, pearson and spearmanr. A NaN among the numbers makes them all NaN.
  std::map<std::string, double> scores() const;

 private:
  std::vector<double> predicted_;
  std::vector<double> gold_;
};

}  // namespace quadriga

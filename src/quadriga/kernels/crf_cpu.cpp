// The recursions run on probabilities, rescaled at each word, in double precision. A word then
// costs `labels` exponentials, where one in logarithms costs labels x labels.

#include <cmath>

#include "quadriga/kernels/crf.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {
namespace {

// Replaces `scores` by exp(scores - their peak), and returns the peak.
double exponentiate(double* scores, int64_t count) {
  double peak = scores[0];
  for (int64_t i = 1; i < count; ++i) peak = scores[i] > peak ? scores[i] : peak;
  for (int64_t i = 0; i < count; ++i) scores[i] = exp(scores[i] - peak);
  return peak;
}

class Chain {
 public:
  Chain(const CrfLoss& job, const double* moves, double peak_move, int64_t sentence)
      : job_(job),
        labels_(job.labels),
        first_(job.offsets[sentence]),
        length_(job.offsets[sentence + 1] - first_),
        tags_(job.tags + first_),
        moves_(moves),
        peak_move_(peak_move),
        weights_(scratch<double>(Scratch::kKernel, (2 * length_ + 2) * labels_)),
        alphas_(weights_ + length_ * labels_),
        beta_(alphas_ + length_ * labels_),
        ahead_(beta_ + labels_) {}

  // Leaves each word's alphas summing to 1, and its weights divided by what they summed to.
  double loss() const {
    double log_total = peak_move_ * static_cast<double>(length_ - 1);
    double gold = 0;
    for (int64_t word = 0; word < length_; ++word) {
      double* const weight = weights_ + word * labels_;
      double* const alpha = alphas_ + word * labels_;
      for (int64_t to = 0; to < labels_; ++to) {
        weight[to] = job_.emissions[(first_ + word) * labels_ + to];
        if (word == 0) weight[to] += job_.start[to];
        if (word == length_ - 1) weight[to] += job_.end[to];
        alpha[to] = word == 0 ? 1 : 0;
      }
      gold += weight[tags_[word]];
      log_total += exponentiate(weight, labels_);
      if (word > 0) {
        gold += job_.transitions[tags_[word - 1] * labels_ + tags_[word]];
        for (int64_t from = 0; from < labels_; ++from) {
          const double before = alpha[from - labels_];
          for (int64_t to = 0; to < labels_; ++to)
            alpha[to] += before * moves_[from * labels_ + to];
        }
      }
      double total = 0;
      for (int64_t to = 0; to < labels_; ++to) total += alpha[to] * weight[to];
      for (int64_t to = 0; to < labels_; ++to) {
        weight[to] /= total;
        alpha[to] *= weight[to];
      }
      log_total += log(total);
    }
    return log_total - gold;
  }

  // After loss(). Each gradient is `scale` x (its marginal probability - 1 if on the gold path).
  void add_gradients(double scale, double* sums) const {
    double* const start_sum = sums + labels_ * labels_;
    double* const end_sum = start_sum + labels_;
    for (int64_t to = 0; to < labels_; ++to) beta_[to] = 1;
    for (int64_t word = length_ - 1; word >= 0; --word) {
      const double* const alpha = alphas_ + word * labels_;
      for (int64_t to = 0; to < labels_; ++to) {
        const double gradient = scale * (alpha[to] * beta_[to] - (to == tags_[word] ? 1 : 0));
        job_.demissions[(first_ + word) * labels_ + to] = static_cast<float>(gradient);
        if (word == 0) start_sum[to] += gradient;
        if (word == length_ - 1) end_sum[to] += gradient;
        ahead_[to] = weights_[word * labels_ + to] * beta_[to];
      }
      if (word == 0) break;
      sums[tags_[word - 1] * labels_ + tags_[word]] -= scale;
      for (int64_t from = 0; from < labels_; ++from) {
        const double before = scale * alpha[from - labels_];
        double onward = 0;
        for (int64_t to = 0; to < labels_; ++to) {
          const double through = moves_[from * labels_ + to] * ahead_[to];
          sums[from * labels_ + to] += before * through;
          onward += through;
        }
        beta_[from] = onward;
      }
    }
  }

 private:
  const CrfLoss& job_;
  int64_t labels_, first_, length_;
  const int64_t* tags_;
  const double* moves_;  // exp(transitions - peak_move_)
  double peak_move_;
  double* weights_;  // [length, labels]
  double* alphas_;   // [length, labels]
  double* beta_;     // [labels]
  double* ahead_;    // [labels]
};

}  // namespace

template <Isa>
void CrfLoss::run() const {
  auto* const moves = scratch<double>(Scratch::kPackedB, labels * labels);
  for (int64_t i = 0; i < labels * labels; ++i) moves[i] = transitions[i];
  const double peak_move = exponentiate(moves, labels * labels);
  parallel_rows(sentences, [&](int64_t chunk, int64_t sentence) {
    const Chain chain(*this, moves, peak_move, sentence);
    const double loss = chain.loss();
    if (dlosses == nullptr) {
      losses[sentence] = static_cast<float>(loss);
    } else {
      chain.add_gradients(dlosses[sentence], sums + chunk * (labels + 2) * labels);
    }
  });
}
template void CrfLoss::run<kIsa>() const;

}  // namespace quadriga::cpu

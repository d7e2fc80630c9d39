#pragma once

#include "quadriga/kernels/common/jobs.h"

namespace quadriga::job {

// One sentence of a CRF. The recursions run on probabilities, rescaled at each word, in double
// precision. A word then costs `labels` exponentials, where one in logarithms costs their square.
//
// The `Crew` shares out the labels: one thread on the CPU, and a warp on a GPU. It has kSize,
// member(), wait(), sum(), largest(), exp(), log(), and add() for what other sentences add to.
template <class Crew>
class CrfChain {
 public:
  CrfChain(const CrfLoss& job, int64_t sentence)
      : job_(job),
        labels_(job.labels),
        sentence_(sentence),
        first_(job.offsets[sentence]),
        length_(job.offsets[sentence + 1] - first_),
        tags_(job.tags + first_),
        weights_(job.room + 2 * (first_ + sentence) * labels_),
        alphas_(weights_ + length_ * labels_),
        beta_(alphas_ + length_ * labels_),
        ahead_(beta_ + labels_) {}

  void run(int64_t chunk) const {
    if (job_.dlosses != nullptr) {
      return add_gradients(job_.dlosses[sentence_], job_.sums + chunk * (labels_ + 2) * labels_);
    }
    const double found = loss();
    if (Crew::member() == 0) job_.losses[sentence_] = static_cast<float>(found);
  }

 private:
  template <class Body>
  void each_label(const Body& body) const {
    for (int64_t label = Crew::member(); label < labels_; label += Crew::kSize) body(label);
  }

  double score(int64_t word, int64_t label) const {
    double sum = job_.emissions[(first_ + word) * labels_ + label];
    if (word == 0) sum += job_.start[label];
    return word == length_ - 1 ? sum + job_.end[label] : sum;
  }

  // Leaves each word's alphas summing to 1, and its weights divided by what they summed to.
  double loss() const {
    double log_total = *job_.peak_move * static_cast<double>(length_ - 1);
    for (int64_t word = 0; word < length_; ++word) {
      double* const weight = weights_ + word * labels_;
      double* const alpha = alphas_ + word * labels_;
      double peak = score(word, 0);
      each_label([&](int64_t to) {
        weight[to] = score(word, to);
        if (weight[to] > peak) peak = weight[to];
      });
      peak = Crew::largest(peak);
      double total = 0;
      each_label([&](int64_t to) {
        double arriving = word == 0 ? 1 : 0;
        for (int64_t from = 0; word > 0 && from < labels_; ++from) {
          arriving += alpha[from - labels_] * job_.moves[from * labels_ + to];
        }
        weight[to] = Crew::exp(weight[to] - peak);
        total += alpha[to] = arriving * weight[to];
      });
      total = Crew::sum(total);
      each_label([&](int64_t to) {
        weight[to] /= total;
        alpha[to] /= total;
      });
      Crew::wait();
      log_total += peak + Crew::log(total) - score(word, tags_[word]);
      if (word > 0) log_total -= job_.transitions[tags_[word - 1] * labels_ + tags_[word]];
    }
    return log_total;
  }

  // After loss(). Each gradient is `scale` x (its marginal probability - 1 if on the gold path).
  void add_gradients(double scale, double* sums) const {
    double* const start_sum = sums + labels_ * labels_;
    double* const end_sum = start_sum + labels_;
    each_label([&](int64_t to) { beta_[to] = 1; });
    for (int64_t word = length_ - 1; word >= 0; --word) {
      const double* const alpha = alphas_ + word * labels_;
      each_label([&](int64_t to) {
        const double gradient = scale * (alpha[to] * beta_[to] - (to == tags_[word] ? 1 : 0));
        job_.demissions[(first_ + word) * labels_ + to] = static_cast<float>(gradient);
        if (word == 0) Crew::add(start_sum + to, gradient);
        if (word == length_ - 1) Crew::add(end_sum + to, gradient);
        ahead_[to] = weights_[word * labels_ + to] * beta_[to];
      });
      if (word == 0) break;
      Crew::wait();
      if (Crew::member() == 0) Crew::add(sums + tags_[word - 1] * labels_ + tags_[word], -scale);
      each_label([&](int64_t from) {
        const double before = scale * alpha[from - labels_];
        double onward = 0;
        for (int64_t to = 0; to < labels_; ++to) {
          const double through = job_.moves[from * labels_ + to] * ahead_[to];
          Crew::add(sums + from * labels_ + to, before * through);
          onward += through;
        }
        beta_[from] = onward;
      });
      Crew::wait();
    }
  }

  const CrfLoss& job_;
  int64_t labels_, sentence_, first_, length_;
  const int64_t* tags_;
  double* weights_;  // [length, labels]
  double* alphas_;   // [length, labels]
  double* beta_;     // [labels]
  double* ahead_;    // [labels]
};

}  // namespace quadriga::job

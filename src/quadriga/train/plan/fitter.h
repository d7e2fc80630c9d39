#pragma once

#include "quadriga/train/plan/choices.h"
#include "quadriga/train/plan/rehearsal.h"

namespace quadriga {

// Completes one choice of layout: its cut into stages, the size of its pieces, and its budgets.
//
// Sizes of pieces come from a coarse scale, and the largest depends on the model alone. So on the
// CPU a run repeats bit for bit, though free memory varies.
class Fitter {
 public:
  // Its pieces start at the size that would be fastest.
  Fitter(const Situation& situation, Plan choice);

  const Plan& plan() const { return plan_; }
  double seconds() const;

  // Whether weights, gradients and optimiser state alone fit, which is quick to tell.
  bool holds_its_state();
  // Makes the pieces as large as fits. False if nothing does.
  bool fit();
  // Whether they are not so small that much speed is lost.
  bool has_good_pieces() const;
  const Plan& one_example_at_a_time();

 private:
  c10::ScalarType type_on(size_t seat) const;
  int64_t bytes_for_token() const;
  int64_t most_tokens() const;
  void choose_overlapping_pieces();
  int64_t state_bytes(const Parameter& parameter) const;
  bool cut_stages();
  Rehearsal::Cast cast_of(int worker) const;
  void budget(const Heaviest& training, const Steps& evaluation);
  double least_of(const std::function<double(size_t budget, int64_t room)>& figure) const;
  int64_t evaluation_tokens() const;
  bool try_pieces(int64_t tokens);
  bool find_smaller_pieces();
  void enlarge_evaluation(int64_t most);
  void leave_room_for_longer_steps();

  const Situation& situation_;
  const Model& model_;
  Plan plan_;
  int workers_;
  std::vector<std::vector<Pool>> pools_;  // of each worker
  std::vector<double> speeds_;            // of each stage
  std::vector<int64_t> taken_;            // on each stage, by activations
  std::vector<double> slacks_;            // of each budget
  int64_t largest_piece_ = 0;             // in the last rehearsal
  bool was_cut_ = false;
};

}  // namespace quadriga

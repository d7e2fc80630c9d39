#pragma once

#include <deque>

#include "quadriga/nn/executor.h"
#include "quadriga/nn/model.h"
#include "quadriga/parallel/unit.h"

namespace quadriga {

// A model's weights and gradients on one worker, and when each unit's collectives start. All
// workers make the same calls, whether they have a piece to work on or not.
class Units {
 public:
  Units(const Model& model, const Layout& layout, const std::vector<PipelineStage>& stages,
        Communicator& workers);

  Portions weights(Executor::Which which);
  void prepare_training();

  struct Visit {
    size_t block;
    bool runs_forward = true;  // as a backward does that recomputes
  };
  // Gets ready what a visit needs, fetches ahead for the `next`, and drops the rest. If it runs out
  // of memory it can be called again.
  void enter(const Visit& visit, const Visit& next, bool writes_gradients);
  void drop_weights();
  void keep_operands(bool keeps);

  void begin_step();
  // Once a round's backward has passed `block`.
  void sum_after(size_t block, bool is_last_round);
  void finish_sums();
  // Marks the parameters that any worker used. Returns whether any worker `failed`.
  bool end_step(bool failed);
  at::Tensor squared_norm(c10::Device device) const;

  void update(const Executor::Update& update, bool needs_whole);

 private:
  const Model& model_;
  Sharding sharding_;
  Communicator& workers_;
  std::deque<Unit> all_;
  std::vector<Unit*> trained_;
  std::map<const Parameter*, Unit*> unit_of_;
  std::vector<std::vector<Unit*>> used_by_;        // each block
  std::vector<std::vector<Unit*>> read_back_by_;   // those whose weights its backward reads
  std::vector<std::vector<Unit*>> first_used_by_;  // of the trained: backward completes them there
  std::vector<Unit*> summing_;
};

}  // namespace quadriga

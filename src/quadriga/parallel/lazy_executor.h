#pragma once

#include <set>

#include "quadriga/data/budgets.h"
#include "quadriga/device/replicas.h"
#include "quadriga/nn/executor.h"
#include "quadriga/nn/model.h"
#include "quadriga/parallel/layout.h"

namespace quadriga {

// Runs a model whole on each worker's lazy device. A step is one program for each piece, which
// depends on the piece's budget alone, and one that sums and updates, which is the same for all
// workers. So they may have pieces of any sizes, or none.
//
// Every weight and gradient is a tensor of its own. A view of a flat one would be a copy there.
class LazyExecutor final : public Executor {
 public:
  LazyExecutor(const Model& model, const Layout& layout, c10::ScalarType product_type,
               const DeviceInfo& device, Communicator& workers);

  Portions weights(Which which) override;
  void prepare_training() override;
  void foresee(const std::function<std::optional<Value>()>& next_piece) override;
  Value place(const Value& piece) const override;
  // Each worker's Outcome is an equal part of the whole.
  Outcome compute_gradients(const std::vector<Value>& pieces, const Terms& counts) override;
  std::optional<std::string> hold_less() override { return std::nullopt; }
  void update(const Update& update, bool needs_whole) override;
  void start_work() override { replicas_.run(); }
  void advance(Value& state) override;
  void wait_for_other_workers() override {}

 private:
  void note_shapes(Value batch) const;
  void clear_gradients();
  // Adds to `loss`, to the gradients, and to the number of pieces that have `used` each parameter.
  void record_piece(const Value& piece, const Terms& counts, const at::Tensor& loss,
                    const at::Tensor& used);

  const Model& model_;
  Communicator& workers_;
  Replicas replicas_;
  std::vector<Parameter*> trained_;
  bool are_gradients_clear_ = false;
  mutable Budgets budgets_;
  mutable std::set<std::string> shapes_;  // of a user's batches, to which nothing can be added
};

}  // namespace quadriga

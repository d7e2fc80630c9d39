#pragma once

#include <vector>

#include "quadriga/device/communicator.h"
#include "quadriga/kernels/parameter.h"
#include "quadriga/parallel/layout.h"

namespace quadriga {

// Parameters that the same blocks use, side by side in one flat tensor, and their gradients in
// another. It is what one collective moves. Under ZeRO each worker owns an equal shard of both.
//
// A flat tensor that is sharded gives up its memory between uses and keeps its identity, so the
// parameters' views of it, and autograd's, are good again once it is back.
class Unit {
 public:
  // All of `parameters` are trained, or none. They get their storage here, uninitialised.
  Unit(std::vector<Parameter*> parameters, const at::TensorOptions& storage, Sharding sharding,
       Communicator& workers);

  const std::vector<Parameter*>& parameters() const { return parameters_; }
  bool is_trained() const { return parameters_.front()->role() == Parameter::Role::kTrained; }
  // What stays of one of them between steps.
  Held weights_of(const Parameter& parameter) const;

  // Each of these does nothing if there is nothing to do.
  void fetch_weights();
  void await_weights();
  void drop_weights();

  void prepare_training();
  void begin_step();
  // Before anything adds to the parameters' gradients.
  void open_gradients();
  // Adds the workers' gradients since the last sum to the parameters' shares.
  void start_sum();
  void finish_sum();
  // For each parameter, whether this worker has given it a gradient in this step.
  const std::vector<bool>& used() const { return used_; }
  // Of the summed gradients. The workers' shards add up to the whole, whatever the sharding.
  const at::Tensor& own_gradients() const { return own_gradients_; }

  // After an update of the shares.
  void spread_weights();
  // Runs `update` on whole values and gradients, as every worker does.
  void update_whole(const std::function<void()>& update);

 private:
  at::Tensor own_shard(const at::Tensor& flat) const;
  Held part_of_shard(const at::Tensor& shard, const Parameter& parameter) const;

  std::vector<Parameter*> parameters_;
  std::map<const Parameter*, int64_t> offsets_;
  Sharding sharding_;
  Communicator& workers_;

  at::Tensor weights_, own_weights_;
  at::Tensor gradients_, own_gradients_;
  Communicator::Wait gathering_, summing_;
  std::vector<bool> used_;
  bool has_sums_ = false;  // of this step
};

}  // namespace quadriga

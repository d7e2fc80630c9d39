#pragma once

#include <vector>

#include "quadriga/parallel/units.h"

namespace quadriga {

// Runs a model in any Layout. One worker with one device is the same code.
class BlockExecutor final : public Executor {
 public:
  // Gives the model's parameters their storage, uninitialised.
  BlockExecutor(const Model& model, Layout layout, std::vector<PipelineStage> stages,
                Communicator& workers);

  Portions weights(Which which) override { return units_.weights(which); }
  void prepare_training() override { units_.prepare_training(); }
  Value place(const Value& piece) const override;
  Outcome compute_gradients(const std::vector<Value>& pieces, const Terms& counts) override;
  std::optional<std::string> hold_less() override;
  void update(const Update& update, bool needs_whole) override {
    units_.update(update, needs_whole);
  }
  void advance(Value& state) override;
  void wait_for_other_workers() override;

 private:
  c10::Device device_of(size_t block) const { return stages_[layout_.stage_of(block)].device; }
  size_t agree_on_rounds(size_t pieces);
  size_t agree_on_first_block(size_t wanted);
  void infer_from(size_t first, size_t own_first, Value& state);

  const Model& model_;
  Layout layout_;
  std::vector<PipelineStage> stages_;
  Communicator& workers_;
  Units units_;
};

}  // namespace quadriga

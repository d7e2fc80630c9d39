#pragma once

#include <vector>

#include "quadriga/device/communicator.h"
#include "quadriga/nn/executor.h"
#include "quadriga/nn/model.h"

namespace quadriga {

// Every worker holds the whole model on one device. Gradients are summed in buckets, each as soon
// as the last piece's backward has passed all blocks that add to it. One worker is the same code.
class DataParallel final : public Executor {
 public:
  static constexpr int64_t kBucketElements = 4 << 20;

  // Matrix products take their operands as `product_type`.
  DataParallel(const Model& model, c10::Device device, Communicator& workers,
               c10::ScalarType product_type = c10::kFloat,
               int64_t bucket_elements = kBucketElements);

  void prepare_training() override;
  Value place(const Value& piece) const override;
  at::Tensor compute_gradients(const std::vector<Value>& pieces, const Terms& counts) override;
  void advance(Value& state) override;

 private:
  struct Bucket {
    size_t first_block = 0;  // the earliest in the model that uses one of its parameters
    std::vector<Parameter*> parameters;
    at::Tensor gradients;
  };

  void add_bucket(size_t first_block, std::vector<Parameter*> parameters);
  at::Tensor run_pieces(const std::vector<Value>& pieces, const Terms& counts);
  void start_sums(size_t finished_block);
  void finish_sums(const std::string& lack_of_memory);

  const Model& model_;
  c10::Device device_;
  Communicator& workers_;
  int64_t bucket_elements_;
  std::vector<Bucket> buckets_;  // in the order in which backward completes them

  // Of the current step.
  std::vector<Communicator::Wait> pending_;  // one for each bucket started
  std::vector<double> used_;                 // one for each of their parameters: 1 if used here
};

}  // namespace quadriga

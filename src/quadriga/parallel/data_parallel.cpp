#include "quadriga/parallel/data_parallel.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <set>
#include <utility>

#include "quadriga/parallel/pass.h"

namespace quadriga {
namespace {

// Each gradient starts on a cache line.
int64_t padded_elements(const Parameter* parameter) {
  return (parameter->elements() + 15) / 16 * 16;
}

int64_t padded_elements(const std::vector<Parameter*>& parameters) {
  int64_t total = 0;
  for (const Parameter* parameter : parameters) total += padded_elements(parameter);
  return total;
}

}  // namespace

DataParallel::DataParallel(const Model& model, c10::Device device, Communicator& workers,
                           c10::ScalarType product_type, int64_t bucket_elements)
    : model_(model), device_(device), workers_(workers), bucket_elements_(bucket_elements) {
  for (Parameter* parameter : model.parameters()) parameter->set_operand_type(product_type);
}

void DataParallel::prepare_training() {
  // A tied weight belongs to the first block that uses it, which backward reaches last.
  std::vector<std::vector<Parameter*>> owned(model_.blocks.size());
  std::set<const Parameter*> seen;
  for (size_t block = 0; block < owned.size(); ++block) {
    for (const auto& parameter : model_.blocks[block]->parameters()) {
      if (parameter->role() != Parameter::Role::kTrained) continue;
      if (seen.insert(parameter.get()).second) owned[block].push_back(parameter.get());
    }
  }
  std::vector<Parameter*> open;
  for (size_t block = owned.size(); block-- > 0;) {
    open.insert(open.end(), owned[block].begin(), owned[block].end());
    if (!open.empty() && (block == 0 || padded_elements(open) >= bucket_elements_)) {
      add_bucket(block, std::exchange(open, {}));
    }
  }
}

void DataParallel::add_bucket(size_t first_block, std::vector<Parameter*> parameters) {
  const at::Tensor gradients =
      at::zeros({padded_elements(parameters)}, at::device(device_).dtype(at::kFloat));
  int64_t offset = 0;
  for (Parameter* parameter : parameters) {
    parameter->set_gradient_buffer(gradients.narrow(0, offset, parameter->elements()));
    offset += padded_elements(parameter);
  }
  buckets_.push_back({first_block, std::move(parameters), gradients});
}

Value DataParallel::place(const Value& piece) const {
  Value placed = piece;
  if (device_.is_cpu()) return placed;
  placed.for_each_tensor(
      [&](at::Tensor& tensor) { tensor = tensor.pin_memory().to(device_, /*non_blocking=*/true); });
  return placed;
}

at::Tensor DataParallel::compute_gradients(const std::vector<Value>& pieces, const Terms& counts) {
  for (const Bucket& bucket : buckets_) {
    for (Parameter* parameter : bucket.parameters) parameter->forget_gradient();
  }
  at::Tensor loss;
  std::string lack_of_memory;
  try {
    loss = run_pieces(pieces, counts);
  } catch (const c10::OutOfMemoryError& error) {
    lack_of_memory = error.what_without_backtrace();
  }
  start_sums(0);  // a worker that had no pieces, or could not finish them, still joins every sum
  finish_sums(lack_of_memory);
  return loss;
}

at::Tensor DataParallel::run_pieces(const std::vector<Value>& pieces, const Terms& counts) {
  at::Tensor loss = at::zeros({}, at::device(device_).dtype(at::kDouble));
  for (const Value& piece : pieces) {
    Pass pass(piece, counts);
    for (const auto& block : model_.blocks) pass.forward(*block);
    loss.add_(pass.loss());
    for (size_t block = model_.blocks.size(); block-- > 0;) {
      pass.backward();
      if (&piece == &pieces.back()) start_sums(block);
    }
  }
  return loss;
}

void DataParallel::start_sums(size_t finished_block) {
  while (pending_.size() < buckets_.size() &&
         buckets_[pending_.size()].first_block >= finished_block) {
    const Bucket& bucket = buckets_[pending_.size()];
    for (Parameter* parameter : bucket.parameters) {
      used_.push_back(parameter->has_gradient() ? 1 : 0);
      parameter->gradient_or_zeros();
    }
    pending_.push_back(workers_.start_sum(bucket.gradients));
  }
}

void DataParallel::finish_sums(const std::string& lack_of_memory) {
  used_.push_back(lack_of_memory.empty() ? 0 : 1);
  const at::Tensor totals = at::tensor(std::exchange(used_, {}));
  pending_.push_back(workers_.start_sum(totals));
  for (const Communicator::Wait& wait : std::exchange(pending_, {})) wait();

  const double* total = totals.const_data_ptr<double>();
  for (const Bucket& bucket : buckets_) {
    for (Parameter* parameter : bucket.parameters) {
      if (*total++ == 0) parameter->forget_gradient();
    }
  }
  if (*total == 0) return;
  for (const Value& report : workers_.gather(lack_of_memory)) {
    if (!report.as<std::string>().empty()) throw PieceTooLarge(report.as<std::string>());
  }
}

void DataParallel::advance(Value& state) {
  const at::NoGradGuard no_gradients;
  const size_t first = state.contains("source") ? model_.encoder_blocks : 0;
  for (size_t block = first; block < model_.blocks.size(); ++block) {
    model_.blocks[block]->forward(state);
  }
}

}  // namespace quadriga

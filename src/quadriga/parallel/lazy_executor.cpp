#include "quadriga/parallel/lazy_executor.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <c10/util/ScopeExit.h>

#include <ranges>

#include "quadriga/base/json.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/parallel/pass.h"

namespace quadriga {
namespace {

// In a placed state: how many rows of the head's outputs are not filler.
const std::string kOwnRows = "own_rows";

}  // namespace

LazyExecutor::LazyExecutor(const Model& model, const Layout& layout, c10::ScalarType product_type,
                           const DeviceInfo& device, Communicator& workers)
    : model_(model), workers_(workers), replicas_(device, workers) {
  for (Parameter* parameter : model.parameters()) {
    const auto storage = at::device(device.device).dtype(layout.storage_type(*parameter));
    parameter->set_value(at::empty(parameter->shape(), storage));
    parameter->set_operand_type(product_type);
  }
}

Portions LazyExecutor::weights(Which which) {
  Portions all;
  for (const Parameter* parameter : model_.parameters()) {
    if (which == Which::kStored && parameter->role() == Parameter::Role::kBase) continue;
    all.append_range(parameter->split(Held::whole(parameter->value())));
  }
  return all;
}

void LazyExecutor::prepare_training() {
  for (Parameter* parameter : model_.parameters()) {
    if (parameter->role() != Parameter::Role::kTrained) continue;
    parameter->set_gradient_buffer(at::empty(parameter->shape(), at::device(replicas_.device())));
    parameter->set_share({{parameter->value().variable_data()}, parameter->gradient()});
    trained_.push_back(parameter);
  }
}

// Workers with the same budgets share their programs.
void LazyExecutor::foresee(const std::function<std::optional<Value>()>& next_piece) {
  if (model_.is_foreign) return;
  std::vector<Extents> mine, all;
  while (const std::optional<Value> piece = next_piece()) {
    if (!piece->is<std::monostate>()) mine.push_back(extents_of(*piece));
  }
  for (const Value& worker : workers_.gather(Json(mine).dump())) {
    all.append_range(Json::parse(worker.as<std::string>()).get<std::vector<Extents>>());
  }
  budgets_.foresee(all);
}

Value LazyExecutor::place(const Value& piece) const {
  if (piece.is<std::monostate>()) return piece;
  if (model_.is_foreign) {
    note_shapes(piece);
    return piece.to(replicas_.device());
  }
  Value placed = filled_to(piece, budgets_.for_piece(extents_of(piece))).to(replicas_.device());
  placed[kOwnRows] = output_rows_of(piece);
  return placed;
}

void LazyExecutor::note_shapes(Value batch) const {
  constexpr size_t kMany = 12;
  std::string shapes;
  batch.for_each_tensor([&](const at::Tensor& tensor) { shapes += cat(tensor.sizes()); });
  if (shapes_.size() == kMany || !shapes_.insert(shapes).second || shapes_.size() < kMany) return;
  log::warning(cat("batches have come in ", kMany,
                   " shapes, and XLA compiles the model for each. Have the collator pad to fewer, "
                   "as with pad_to_multiple_of=64"));
}

void LazyExecutor::clear_gradients() {
  if (std::exchange(are_gradients_clear_, true)) return;
  for (const Parameter* parameter : trained_) parameter->gradient().zero_();
}

// Blocks write each piece's gradients anew, and the earlier ones are added after. So the first
// piece of a step makes the same program as the rest.
void LazyExecutor::record_piece(const Value& piece, const Terms& counts, const at::Tensor& loss,
                                const at::Tensor& used) {
  const auto keep_operands = [&](bool keeps) {
    for (Parameter* parameter : model_.parameters()) parameter->keep_operand(keeps);
  };
  keep_operands(true);
  const auto drop_operands = c10::make_scope_exit([&] { keep_operands(false); });
  std::vector<at::Tensor> earlier;
  for (Parameter* parameter : trained_) {
    earlier.push_back(parameter->gradient().clone());
    parameter->forget_gradient();
  }

  Pass pass(piece, replicas_.device(), counts);
  for (const auto& block : model_.blocks) pass.forward(*block, replicas_.device(), false);
  loss.add_(pass.loss());
  for (size_t left = model_.blocks.size(); left > 0; --left) pass.backward();

  for (size_t i = 0; i < trained_.size(); ++i) {
    if (!trained_[i]->has_gradient()) continue;
    trained_[i]->gradient().add_(earlier[i]);
    ++used.data_ptr<int64_t>()[i];
  }
}

// A program's outputs are all the tensors that are alive at its marker, so nothing else may be.
Executor::Outcome LazyExecutor::compute_gradients(const std::vector<Value>& pieces,
                                                  const Terms& counts) {
  clear_gradients();
  are_gradients_clear_ = false;
  replicas_.run();  // whatever was written to weights since the last step

  const at::Tensor loss = at::zeros({1}, at::kDouble).to(replicas_.device());
  const at::Tensor used = at::zeros({std::ssize(trained_)}, at::kLong);
  for (const Value& piece : pieces) {
    if (piece.is<std::monostate>()) continue;
    record_piece(piece, counts, loss, used);
    replicas_.run();
  }

  workers_.start_sum(used)();
  std::vector<at::Tensor> gradients;
  for (size_t i = 0; i < trained_.size(); ++i) {
    trained_[i]->forget_gradient();
    if (used.const_data_ptr<int64_t>()[i] > 0) trained_[i]->begin_gradient();
    gradients.push_back(trained_[i]->gradient());
  }
  // A TPU has no arithmetic of its own in fp64, and sums in a tree.
  const at::Tensor total = loss.to(at::kFloat);
  std::vector summed = gradients;
  summed.push_back(total);
  replicas_.sum(summed);
  std::vector<at::Tensor> squares;
  squares.reserve(gradients.size());
  for (const at::Tensor& gradient : gradients) squares.push_back(gradient.mul(gradient).sum());
  const auto part = [&](const at::Tensor& whole) {
    return whole.sum().to(at::kDouble).div(workers_.size());
  };
  return {part(total), part(at::stack(squares))};
}

void LazyExecutor::update(const Update& update, bool /*needs_whole*/) {
  update(trained_);
  clear_gradients();
}

// Logits go to the host here, where cutting the filler off compiles nothing.
void LazyExecutor::advance(Value& state) {
  const at::NoGradGuard no_gradients;
  replicas_.run();
  const int64_t rows = state.contains(kOwnRows) ? state.at(kOwnRows).as<int64_t>() : 0;
  const size_t first = state.contains("source") ? model_.encoder_blocks : 0;
  for (const auto& block : model_.blocks | std::views::drop(first)) run_block(*block, state);
  replicas_.run();
  for (const char* name : {"logits", "log_probabilities"}) {
    if (state.contains(name)) state[name] = state.tensor(name).cpu().narrow(0, 0, rows);
  }
}

}  // namespace quadriga

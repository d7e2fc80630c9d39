#include "quadriga/parallel/block_executor.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros.h>
#include <c10/util/ScopeExit.h>

#include "quadriga/device/devices.h"
#include "quadriga/device/paper.h"
#include "quadriga/parallel/pass.h"
#include "quadriga/parallel/timetable.h"

namespace quadriga {
namespace {

// Work that may run out of device memory, among collectives that the other workers count on. At the
// first lack the work is given up, which frees the memory that the collectives need.
class Attempt {
 public:
  explicit Attempt(std::function<void()> give_up) : give_up_(std::move(give_up)) {}

  void work(c10::function_ref<void()> body) {
    if (!lack_) succeeds(body);
  }
  // A second lack ends the run, since this worker could not keep step with the others.
  void insist(c10::function_ref<void()> body) {
    for (int tries = 0; tries < 2; ++tries) {
      if (succeeds(body)) return;
    }
    throw less_memory_than_planned(*lack_);
  }
  const std::optional<c10::OutOfMemoryError>& lack() const { return lack_; }

 private:
  bool succeeds(c10::function_ref<void()> body) {
    try {
      body();
      return true;
    } catch (const c10::OutOfMemoryError& error) {
      lack_ = error;
    }
    give_up_();
    return false;
  }

  std::function<void()> give_up_;
  std::optional<c10::OutOfMemoryError> lack_;
};

// Every worker's number, in one collective.
at::Tensor numbers_of_all(Communicator& workers, size_t mine) {
  at::Tensor all = at::zeros({workers.size()}, at::kLong);
  all.data_ptr<int64_t>()[workers.rank()] = static_cast<int64_t>(mine);
  workers.start_sum(all)();
  return all;
}

}  // namespace

BlockExecutor::BlockExecutor(const Model& model, Layout layout, std::vector<PipelineStage> stages,
                             Communicator& workers)
    : model_(model),
      layout_(std::move(layout)),
      stages_(std::move(stages)),
      workers_(workers),
      units_(model, layout_, stages_, workers) {}

Value BlockExecutor::place(const Value& piece) const {
  const c10::Device device = device_of(0);
  if (device.is_cpu() || Paper::has(device)) return piece.to(device);
  Value placed = piece;
  placed.for_each_tensor([&](at::Tensor& tensor) {
    tensor = (tensor.is_cpu() ? tensor.pin_memory() : tensor).to(device, /*non_blocking=*/true);
  });
  return placed;
}

// A round is one piece on each worker. Only the last has collectives, unless gradients are sharded.
size_t BlockExecutor::agree_on_rounds(size_t pieces) {
  const size_t own = std::max<size_t>(pieces, 1);
  if (layout_.sharding < Sharding::kGradients) return own;
  return numbers_of_all(workers_, own).max().item<int64_t>();
}

Executor::Outcome BlockExecutor::compute_gradients(const std::vector<Value>& pieces,
                                                   const Terms& counts) {
  const size_t rounds = agree_on_rounds(pieces.size());
  const size_t last = model_.blocks.size() - 1;
  const std::vector<Turn> turns = Timetable::of(model_, layout_, rounds).turns;
  std::map<size_t, Pass> passes;
  Attempt attempt([&] {
    passes.clear();
    units_.keep_operands(false);
  });
  // A layout that is short of memory converts a weight to 16 bits at each use.
  units_.keep_operands(!layout_.recomputes && !layout_.offloads &&
                       layout_.sharding < Sharding::kWeights);
  const auto drop_operands = c10::make_scope_exit([&] { units_.keep_operands(false); });
  Outcome outcome;

  // The last block's backward comes straight after its forward, which may add to gradients.
  const auto recomputes = [&](const Turn& turn) { return layout_.recomputes && turn.block < last; };
  const auto visit = [&](const Turn& turn) {
    return Units::Visit{turn.block, !turn.backward || recomputes(turn)};
  };
  const auto take = [&](const Turn& turn) {
    if (!passes.contains(turn.piece))
      passes.emplace(turn.piece, Pass(pieces[turn.piece], device_of(0), counts));
    Pass& pass = passes.at(turn.piece);
    if (turn.backward) return pass.backward();
    pass.forward(*model_.blocks[turn.block], device_of(turn.block), recomputes(turn));
    if (turn.block == last) outcome.loss.add_(pass.loss());
  };
  attempt.insist(
      [&] { outcome.loss = at::zeros({}, at::device(device_of(last)).dtype(at::kDouble)); });
  units_.begin_step();
  for (size_t i = 0; i < turns.size(); ++i) {
    const Turn& turn = turns[i];
    const Turn& next = turns[std::min(i + 1, turns.size() - 1)];
    attempt.insist(
        [&] { units_.enter(visit(turn), visit(next), turn.backward || turn.block == last); });
    if (turn.piece < pieces.size() && !pieces[turn.piece].is<std::monostate>())
      attempt.work([&] { take(turn); });
    if (turn.backward) units_.sum_after(turn.block, turn.piece + 1 == rounds);
    if (!turn.ends_piece) continue;
    passes.erase(turn.piece);
    units_.finish_sums();
  }
  attempt.work([&] { outcome.squared_norm = units_.squared_norm(device_of(last)); });

  const auto& lack = attempt.lack();
  if (!units_.end_step(lack.has_value())) return outcome;
  std::string cause;
  for (const Value& report :
       workers_.gather(std::string(lack ? lack->what_without_backtrace() : ""))) {
    if (cause.empty()) cause = report.as<std::string>();
  }
  throw PieceTooLarge(cause);
}

std::optional<std::string> BlockExecutor::hold_less() {
  if (!std::exchange(layout_.recomputes, true)) return "--gradient_checkpointing";
  if (std::exchange(layout_.in_flight, 1) > 1) return "one piece in flight";
  return std::nullopt;
}

// The earliest that any worker wants to run. One that is done wants the block after the last.
size_t BlockExecutor::agree_on_first_block(size_t wanted) {
  if (layout_.sharding < Sharding::kWeights) return wanted;
  return numbers_of_all(workers_, wanted).min().item<int64_t>();
}

void BlockExecutor::infer_from(size_t first, size_t own_first, Value& state) {
  const at::NoGradGuard no_gradients;
  const size_t last = model_.blocks.size() - 1;
  Attempt attempt([&] { state = {}; });
  c10::Device device = device_of(0);
  for (size_t block = first; block <= last; ++block) {
    attempt.insist([&] { units_.enter({block}, {std::min(block + 1, last)}, false); });
    if (block < own_first) continue;
    attempt.work([&] {
      if (std::exchange(device, device_of(block)) != device_of(block)) move_state(state, device);
      run_block(*model_.blocks[block], state);
    });
  }
  units_.drop_weights();
  if (const auto& lack = attempt.lack(); lack && own_first <= last)
    throw c10::OutOfMemoryError(*lack);
}

void BlockExecutor::advance(Value& state) {
  const size_t first = state.contains("source") ? model_.encoder_blocks : 0;
  infer_from(agree_on_first_block(first), first, state);
}

void BlockExecutor::wait_for_other_workers() {
  const size_t end = model_.blocks.size();
  Value nothing;
  for (size_t first = agree_on_first_block(end); first < end; first = agree_on_first_block(end)) {
    infer_from(first, end, nothing);
  }
}

}  // namespace quadriga

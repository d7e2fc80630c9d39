#include "quadriga/parallel/units.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <utility>

#include "quadriga/kernels/adamw.h"

namespace quadriga {
namespace {

using Role = Parameter::Role;

bool contains(const std::vector<Unit*>& units, const Unit& unit) {
  return std::ranges::contains(units, &unit);
}

}  // namespace

Units::Units(const Model& model, const Layout& layout, const std::vector<PipelineStage>& stages,
             Communicator& workers)
    : model_(model),
      sharding_(layout.sharding),
      workers_(workers),
      used_by_(model.blocks.size()),
      read_back_by_(model.blocks.size()),
      first_used_by_(model.blocks.size()) {
  using Users = std::map<size_t, bool>;  // blocks, and whether their backward reads it
  std::map<const Parameter*, Users> users;
  for (size_t block = 0; block < model.blocks.size(); ++block) {
    for (const auto& parameter : model.blocks[block]->parameters()) {
      users[parameter.get()][block] = model.blocks[block]->reads_in_backward(*parameter);
    }
  }
  // By their blocks, whether they are trained, and their type.
  std::map<std::tuple<Users, bool, c10::ScalarType>, std::vector<Parameter*>> groups;
  for (Parameter* parameter : model.parameters()) {
    const bool trained = parameter->role() == Role::kTrained;
    groups[{users[parameter], trained, layout.storage_type(*parameter)}].push_back(parameter);
  }
  for (const auto& [kind, parameters] : groups) {
    const auto& [blocks, trained, type] = kind;
    const size_t first_block = blocks.begin()->first;
    const PipelineStage& stage = stages.at(layout.stage_of(first_block));
    Unit& unit =
        all_.emplace_back(parameters, at::device(stage.device).dtype(type), sharding_, workers);
    for (Parameter* parameter : parameters) {
      parameter->set_operand_type(stage.product_type);
      unit_of_[parameter] = &unit;
    }
    for (const auto& [block, reads_back] : blocks) {
      used_by_[block].push_back(&unit);
      if (reads_back) read_back_by_[block].push_back(&unit);
    }
    if (!trained) continue;
    trained_.push_back(&unit);
    first_used_by_[first_block].push_back(&unit);
  }
}

Portions Units::weights(Executor::Which which) {
  Portions all;
  for (const Parameter* parameter : model_.parameters()) {
    if (which == Executor::Which::kStored && parameter->role() == Role::kBase) continue;
    Unit& unit = *unit_of_.at(parameter);
    unit.await_weights();
    all.append_range(parameter->split(unit.weights_of(*parameter)));
  }
  return all;
}

void Units::prepare_training() {
  for (Unit* unit : trained_) unit->prepare_training();
}

void Units::enter(const Visit& visit, const Visit& next, bool writes_gradients) {
  const auto read_in = [&](const Visit& one) -> const std::vector<Unit*>& {
    return (one.runs_forward ? used_by_ : read_back_by_)[one.block];
  };
  if (sharding_ == Sharding::kWeights) {
    for (Unit& unit : all_) {
      if (!contains(read_in(visit), unit) && !contains(read_in(next), unit)) unit.drop_weights();
    }
    for (Unit* unit : read_in(visit)) unit->fetch_weights();
    for (Unit* unit : read_in(next)) unit->fetch_weights();
  }
  for (Unit* unit : used_by_[visit.block]) {
    if (writes_gradients && unit->is_trained()) unit->open_gradients();
  }
  for (Unit* unit : read_in(visit)) unit->await_weights();
}

void Units::drop_weights() {
  for (Unit& unit : all_) unit.drop_weights();
}

void Units::keep_operands(bool keeps) {
  for (const Unit& unit : all_) {
    for (Parameter* parameter : unit.parameters()) parameter->keep_operand(keeps);
  }
}

void Units::begin_step() {
  for (Unit* unit : trained_) unit->begin_step();
}

void Units::sum_after(size_t block, bool is_last_round) {
  if (first_used_by_[block].empty() || (!is_last_round && sharding_ < Sharding::kGradients)) return;
  // A sharded sum holds memory of its own, so only one block's is under way at a time.
  if (sharding_ != Sharding::kNothing) finish_sums();
  for (Unit* unit : first_used_by_[block]) {
    unit->start_sum();
    summing_.push_back(unit);
  }
}

void Units::finish_sums() {
  for (Unit* unit : std::exchange(summing_, {})) unit->finish_sum();
}

bool Units::end_step(bool failed) {
  drop_weights();
  std::vector<double> votes;
  for (const Unit* unit : trained_) votes.append_range(unit->used());
  votes.push_back(failed ? 1 : 0);
  const at::Tensor totals = at::tensor(votes);
  workers_.start_sum(totals)();

  const double* total = totals.const_data_ptr<double>();
  for (const Unit* unit : trained_) {
    for (Parameter* parameter : unit->parameters()) {
      if (*total++ > 0) parameter->begin_gradient();
    }
  }
  return *total > 0;
}

at::Tensor Units::squared_norm(c10::Device device) const {
  std::map<std::string, std::vector<at::Tensor>> by_device;
  for (const Unit* unit : trained_) {
    by_device[unit->own_gradients().device().str()].push_back(unit->own_gradients());
  }
  at::Tensor total = at::zeros({}, at::device(device).dtype(at::kDouble));
  for (const auto& [name, shards] : by_device) total.add_(sum_of_squares(shards).to(device));
  return total;
}

void Units::update(const Executor::Update& update, bool needs_whole) {
  std::vector<Parameter*> parameters;
  for (Unit* unit : trained_) {
    if (needs_whole) unit->update_whole([&] { update(unit->parameters()); });
    parameters.append_range(unit->parameters());
  }
  if (needs_whole) return;
  update(parameters);
  for (Unit* unit : trained_) unit->spread_weights();
}

}  // namespace quadriga

#include "quadriga/library/trainer.h"

#include "quadriga/base/log.h"
#include "quadriga/library/session.h"
#include "quadriga/library/sources.h"
#include "quadriga/parallel/crew.h"

namespace quadriga {
namespace {

// The source itself, if it has a sample of its own.
const ExampleSource* with_sample(const ExampleSource* source,
                                 std::optional<SampledSource>& holder) {
  if (source == nullptr) return nullptr;
  const ExampleSource& sample = source->sample();
  if (&sample != source && sample.size() > 0) return source;
  return &holder.emplace(*source);
}

void take_first_ranks(const NamedTensors& tensors, Communicator& processes) {
  if (processes.size() == 1) return;
  for (const NamedTensor& one : distinct(tensors)) {
    if (one.kind != NamedTensor::Kind::kConstant) processes.broadcast(one.tensor.detach());
  }
}

Value perform(Call call) {
  const Crew crew(call.options.devices, call.options.launch);
  log::set_plain(call.options.disable_tqdm);
  std::optional<SampledSource> train, evaluated;
  call.train = with_sample(call.train, train);
  call.evaluated = with_sample(call.evaluated, evaluated);

  take_first_ranks(call.model.tensors(), crew.processes());
  const Homes homes(call.model.tensors());
  Value result;
  try {
    result = crew.run([&](Team& team, int thread) { return take_part(call, team, thread); });
  } catch (...) {
    homes.restore(call.model.tensors());
    throw;
  }
  homes.restore(call.model.tensors());
  // A rank may have had no device, or only shards.
  if (call.train != nullptr) take_first_ranks(call.model.tensors(), crew.processes());
  return result;
}

Json json_in(const Value& result, const std::string& key) {
  return Json::parse(result.at(key).as<std::string>());
}

// A user's optimiser has all its state beside the weights.
TrainingOptions without_sharding(TrainingOptions options) {
  LayoutOptions& layout = options.layout;
  if (layout.strategy.starts_with("zero") || layout.asks_for_pipeline() || layout.offload == true) {
    log::info("An optimiser of your own is not sharded, split or offloaded");
  }
  if (layout.model_parallel) options.trainer.batch.global_batch_size = options.global_batch_size(1);
  layout = {.strategy = "data",
            .gradient_checkpointing = layout.gradient_checkpointing,
            .offload = false,
            .micro_batch_tokens = layout.micro_batch_tokens};
  return options;
}

NamedTensors stored_of(const UserModel& model) {
  NamedTensors all = distinct(model.tensors());
  std::erase_if(all, [](const NamedTensor& one) { return !one.is_stored; });
  return all;
}

}  // namespace

Trainer::Training Trainer::train(const ExampleSource& data, const ExampleSource* validation) {
  if (validation != nullptr && !validation->repeats()) {
    throw UserError("the data to evaluate on during training can be read only once",
                    "Make a list of it.");
  }
  options_.trainer.check(validation != nullptr);
  const TrainingOptions options = extras_.optimiser ? without_sharding(options_) : options_;
  const Value result = perform({*model_, options, extras_, &data, validation});
  return {TrainerState::from(json_in(result, "state")), json_in(result, "results")};
}

Json Trainer::evaluate(const ExampleSource& data) {
  return json_in(perform({*model_, options_, extras_, nullptr, &data}), "results");
}

Trainer::Prediction Trainer::predict(const ExampleSource& data) {
  const Value result = perform({*model_, options_, extras_, nullptr, &data, true});
  return {result.at("outputs"), json_in(result, "results")};
}

void Trainer::save(const fs::path& folder) const {
  if (const auto rank = Rank::from_environment(options_.launch); rank && rank->rank > 0) return;
  LazyTensors tensors;
  for (const NamedTensor& one : stored_of(*model_)) {
    const at::Tensor& tensor = one.tensor;
    tensors.push_back(
        {one.name, tensor.sizes().vec(), tensor.scalar_type(), [=] { return tensor; }});
  }
  fs::create_directories(folder);
  save_safetensors(folder / extras_.weights_file, tensors);
}

void Trainer::load(const fs::path& folder) {
  TensorFiles files;
  files.add_file(folder / extras_.weights_file);
  for (const NamedTensor& one : stored_of(*model_)) files.read_into(one.name, one.tensor.detach());
}

}  // namespace quadriga

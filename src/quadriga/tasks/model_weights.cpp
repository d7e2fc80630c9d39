#include "quadriga/tasks/model_weights.h"

#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/model_files.h"
#include "quadriga/nn/box_embeddings.h"

namespace quadriga {
namespace {

using Role = Parameter::Role;

const std::string& name_of(const Parameter* parameter) { return parameter->parts().front().name; }

std::set<std::string> embedding_tables(const Architecture& architecture) {
  std::set<std::string> names{architecture.words + ".weight"};
  for (const StackSpec* stack : {&architecture.first(), &architecture.last()}) {
    names.insert(stack->names.token_types + ".weight");
    if (stack->page) names.insert_range(BoxEmbeddings::table_names(*stack));
    if (stack->positions.kind == PositionSpec::Kind::kTable) {
      names.insert(stack->positions.name + ".weight");
    }
  }
  return names;
}

}  // namespace

void tie_words(Weights& weights, const Architecture& architecture) {
  std::vector<std::string> copies = architecture.other_words;
  for (std::string& name : copies) name += ".weight";
  weights.tie(architecture.words + ".weight", copies);
}

ModelWeights::ModelWeights(const TaskInputs& inputs, const Architecture& architecture,
                           SideFile side_file)
    : architecture_(architecture),
      side_file_(std::move(side_file)),
      adapter_(Adapter::of(inputs, architecture)),
      merges_(inputs.tuning.merge_lora),
      weights_(open(inputs), architecture.prefix, architecture.former_prefix),
      seed_(inputs.seed) {
  tie_words(weights_, architecture);
}

TensorFiles ModelWeights::open(const TaskInputs& inputs) {
  const ModelFolders& folders = inputs.folders;
  const auto holds = [&](const std::string& name) { return fs::exists(folders.model / name); };
  TensorFiles files;
  if (inputs.needs_weights || find_weights(holds)) files = TensorFiles::open_model(folders.model);
  base_files_ = files.paths().size();
  if (!folders.adapter.empty()) {
    const fs::path older = folders.adapter / "adapter_model.bin";
    const fs::path usual = folders.adapter / kAdapterWeightsFile;
    files.add_file(fs::exists(older) && !fs::exists(usual) ? older : usual);
  }
  const fs::path side =
      (folders.adapter.empty() ? folders.model : folders.adapter) / side_file_.name;
  if (!side_file_.name.empty() && fs::exists(side)) files.add_file(side);
  return files;
}

// As in transformers, an output layer with values of its own is not tied, whatever the config says.
Architecture ModelWeights::with_stored_output() {
  Architecture model = architecture_;
  const std::string words = model.words + ".weight";
  const std::string output = model.output + ".weight";
  for (const std::string& name : {words, output}) {
    if (!model.ties_output || !weights_.shape(kAdapterPrefix + name)) continue;
    throw UserError(cat("the adapter has its own ", quote(name), ", which in this model is tied"),
                    "Merge it with peft first.");
  }
  model.ties_output = model.ties_output && !weights_.differ(words, output);
  if (model.ties_output) weights_.tie(words, {output});
  if (!weights_.shape(model.output_bias)) model.output_bias.clear();
  return model;
}

void ModelWeights::freeze(const Model& model, const TaskInputs& inputs) const {
  const auto stop_training = [](Parameter& parameter) {
    if (parameter.role() == Role::kTrained) parameter.set_role(Role::kFrozen);
  };
  if (inputs.tuning.freeze_encoder) {
    if (model.encoder_blocks == 0) {
      throw UserError(cat("--freeze_encoder: ", inputs.model.model_name_or_path, " has no encoder"),
                      "Leave the flag out. To train less of it, give --lora_r.");
    }
    for (size_t block = 0; block < model.encoder_blocks; ++block) {
      for (const auto& parameter : model.blocks[block]->parameters()) stop_training(*parameter);
    }
  }
  if (!inputs.tuning.freeze_embeds) return;
  const std::set<std::string> tables = embedding_tables(architecture_);
  for (Parameter* parameter : model.parameters()) {
    if (tables.contains(name_of(parameter))) stop_training(*parameter);
  }
}

void ModelWeights::attach(const Model& model, const TaskInputs& inputs, const Head& head) {
  for (const TensorName& tensor : architecture_.idle) {
    if (!weights_.shape(tensor.name)) continue;
    model.blocks[model.encoder_blocks - 1]
        ->declare({tensor}, Parameter::Decay::kNo)
        .set_role(Role::kFrozen);
  }
  fresh_ = head.fresh;
  if (adapter_) fresh_.merge(adapter_->attach(model, weights_, head.peft_task, head.modules));
  freeze(model, inputs);
  Weights::Shapes stored;
  for (const TensorName& tensor : model.tensors()) {
    if (!fresh_.contains(tensor.name)) stored.emplace_back(tensor.name, tensor.stored_shape());
  }
  if (base_files_ > 0) {
    weights_.claim(stored);
    account(model, head);
  }
  if (!adapter_) return;
  for (Parameter* parameter : model.parameters()) {
    if (parameter->role() == Role::kBase) {
      for (const TensorName& part : parameter->parts()) base_[part.name] = {part.transposed};
    } else if (!is_on_side(name_of(parameter))) {
      parameter->prefix_names(kAdapterPrefix);
    }
  }
}

void ModelWeights::start(const std::string& name, const at::Tensor& tensor) const {
  const std::string plain = without_adapter_prefix(name);
  if (fresh_.contains(plain)) return fresh_.at(plain).fill(tensor, plain, seed_);
  weights_.load(plain, tensor);
}

void ModelWeights::account(const Model& model, const Head& head) const {
  std::vector<std::string> fresh;
  for (const TensorName& tensor : model.tensors()) {
    if (head.fresh.contains(tensor.name)) fresh.push_back(tensor.name);
  }
  if (!fresh.empty()) log::info(cat("New weights: ", join(fresh)));
  const std::vector<std::string> unused = weights_.unused();
  for (const std::string& name : unused) {
    if (!name.starts_with(kAdapterPrefix) ||
        head.fresh.contains(name.substr(kAdapterPrefix.size())))
      continue;
    throw UserError(cat("the adapter's tensor ", quote(name.substr(kAdapterPrefix.size())),
                        " has no place in this model"),
                    "Give the --task that it was trained for. If it adapts more than linear "
                    "layers, merge it with peft first.");
  }
  if (!unused.empty()) log::info(cat("Not used from the checkpoint: ", join_some(unused, 16)));
}

Identity ModelWeights::identity() const {
  return {{"starting weights", weights_.fingerprint()},
          {"adapter's base", base_fingerprint()},
          {"--lora_r", adapter_ ? adapter_->description() : ""}};
}

std::string ModelWeights::base_fingerprint() const {
  return adapter_ ? weights_.fingerprint(base_files_) : "";
}

bool ModelWeights::is_on_side(const std::string& tensor) const {
  return !side_file_.name.empty() && tensor.starts_with(side_file_.prefix);
}

void ModelWeights::save(const LazyTensors& weights, const fs::path& folder, bool is_export) const {
  const bool as_adapter = writes_adapter(is_export);
  LazyTensors main;
  LazyTensors side;
  for (const LazyTensor& tensor :
       adapter_ && !as_adapter ? adapter_->merged(weights, base_, weights_) : weights) {
    if (as_adapter && base_.contains(tensor.name)) continue;
    (is_on_side(tensor.name) ? side : main).push_back(tensor);
  }
  save_safetensors(folder / (as_adapter ? kAdapterWeightsFile : kWeightsFile), main);
  if (!side.empty()) save_safetensors(folder / side_file_.name, side);
  if (adapter_ && as_adapter) write_json(folder / kAdapterConfigFile, adapter_->config());
}

std::vector<std::string> ModelWeights::saved_files() const {
  std::vector<std::string> names{kWeightsFile, kAdapterWeightsFile, kAdapterConfigFile};
  if (!side_file_.name.empty()) names.push_back(side_file_.name);
  return names;
}

}  // namespace quadriga

#include "quadriga/library/module.h"

#include "quadriga/base/log.h"
#include "quadriga/base/random.h"
#include "quadriga/library/module_block.h"
#include "quadriga/library/reduction.h"
#include "quadriga/library/user_task.h"

namespace quadriga {
namespace {

// One more piece costs a pass over weights and gradients, and on a GPU its launches: as much as so
// many tokens.
constexpr int64_t kHostOverhead = 96;
constexpr int64_t kGpuOverhead = 4096;

// With the original's values, which it shares until it moves to its device.
std::unique_ptr<Module> replica_of(const Module& module, const Assignment& assignment) {
  const auto turn = turn_to_read(assignment);
  std::unique_ptr<Module> replica = module.replicate();
  std::map<std::string, at::Tensor> originals;
  for (const NamedTensor& one : module.tensors()) originals[one.name] = one.tensor;
  for (const NamedTensor& one : replica->tensors()) {
    if (!originals.contains(one.name)) continue;  // a result that forward works out anew
    const at::Tensor& original = originals.at(one.name);
    one.tensor.set_data(original.detach());
    if (one.kind == NamedTensor::Kind::kParameter)
      one.tensor.set_requires_grad(original.requires_grad());
  }
  return replica;
}

}  // namespace

class ModuleTask final : public UserTask {
 public:
  ModuleTask(const Assignment& assignment, ModuleModel& model, std::unique_ptr<Module> replica)
      : UserTask(assignment, (replica ? replica : model.module_)->tensors()),
        model_(model),
        replica_(std::move(replica)),
        module_(replica_ ? *replica_ : *model.module_) {}

  Model make_model() override {
    const Assignment& mine = assignment();
    NamedTensors trained;
    for (const NamedTensor& one : distinct(tensors())) {
      if (mine.trains && one.is_trained()) trained.push_back(one);
      has_buffers_ |= one.kind == NamedTensor::Kind::kBuffer;
    }
    const ModuleBlock::Settings settings{
        mine.device.device, mine.options.precision.type_on(mine.device),
        wants_outputs() ? Module::Mode::kOutputs : Module::Mode::kLoss};
    Model model{.is_foreign = true};
    model.blocks.push_back(std::make_unique<ModuleBlock>(module_, std::move(trained), settings));
    return model;
  }

  void begin(Engine& engine, const std::vector<Example>& sample) override {
    end_start(engine.model);
    move_in(engine, /*keep_type=*/true);
    const Assignment& mine = assignment();
    if (engine.is_lazy) mine.workers.wait_for_all();  // a marker must not meet their reads
    const int64_t batch_size = mine.options.trainer.batch.per_device_train_batch_size;
    const Value agreed = mine.workers.on_first([&] {
      return Value::List{choose_reduction(sample),
                         mine.device.is_host() ? kHostOverhead : kGpuOverhead};
    });
    reduction_ = agreed.as<Value::List>()[0].as<std::string>();
    if (mine.has_original && !reduction_.empty()) model_.reduction_ = reduction_;
    if (reduction_.empty()) reduction_ = reduction::kBatch;

    engine.evaluation_chunks = {mine.options.per_device_eval_batch_size};
    // Full pieces have the fewest shapes.
    engine.chunks = {batch_size, reduction_ == reduction::kBatch || engine.is_lazy};
    // A loss may change in ways that no trial shows, so a user's own gets other batches only on
    // request.
    if (!engine.chunks->is_exact && (model_.is_loss_known_ || mine.options.group_by_length)) {
      engine.chunks->overhead = agreed.as<Value::List>()[1].as<int64_t>();
    }
    if (mine.trains) log::info(reduction::describe(reduction_, batch_size));
  }

  // As in DistributedDataParallel, the first worker's buffers count.
  void after_step() override {
    if (!has_buffers_ || assignment().workers.size() == 1) return;
    for (const NamedTensor& one : tensors()) {
      if (one.kind == NamedTensor::Kind::kBuffer)
        assignment().workers.broadcast(one.tensor.detach());
    }
  }

  bool counts_pieces() const override { return true; }

  Terms counts(std::span<const Example> /*examples*/) const override {
    return {{kModuleTerm, reduction_ == reduction::kSum ? 1 : 0}};
  }

  Value collate(std::span<const Example> examples,
                std::optional<uint32_t> step_key) const override {
    const uint32_t key = random::derive(step_key.value_or(0), examples.front().id);
    if (step_key) seed_generator(c10::kCPU, random::draw(key, 0));
    Value batch = model_.collate_(examples);
    const bool is_unlabelled =
        !step_key && !batch.contains(model_.labels_key_) && reduction_.ends_with("labels");
    const double weight = is_unlabelled ? 0
                                        : reduction::weight_of(reduction_, batch, examples.size(),
                                                               model_.labels_key_);
    // A step's sum is left as it is. An evaluation's is given for one example.
    double count = weight;
    if (reduction_ == reduction::kSum) count = step_key ? 0 : static_cast<double>(examples.size());
    return Value::Map{{"batch", std::move(batch)},
                      {"weight", weight},
                      {"key", int64_t{random::draw(key, 1)}},
                      {"counts", Value::Map{{kModuleTerm, count}}}};
  }

 private:
  NamedTensors tensors() const override { return module_.tensors(); }
  bool owns_tensors() const override { return true; }

  std::string choose_reduction(const std::vector<Example>& sample) const {
    const Assignment& mine = assignment();
    const TrainingOptions& options = mine.options;
    if (options.loss_reduction != "auto") return options.loss_reduction;
    if (!mine.trains && !model_.reduction_.empty()) return model_.reduction_;
    return reduction::find({module_, model_.collate_, model_.labels_key_, mine.device.device,
                            mine.trains, options.trainer.batch.per_device_train_batch_size},
                           sample);
  }

  Batch run(std::span<const Example> examples, Executor& executor) const override {
    const Value piece = collate(examples, std::nullopt);
    const Value state = executor.infer(piece);
    const auto& loss = state.at("loss").as<Value::Map>();
    return {wants_outputs() ? state.at("outputs") : Value(), loss,
            loss.empty() ? Value::Map() : piece.at("counts").as<Value::Map>()};
  }

  ModuleModel& model_;
  std::unique_ptr<Module> replica_;
  Module& module_;
  std::string reduction_;
  bool has_buffers_ = false;
};

std::unique_ptr<UserTask> ModuleModel::task(const Assignment& assignment) {
  return std::make_unique<ModuleTask>(
      assignment, *this, assignment.has_original ? nullptr : replica_of(*module_, assignment));
}

}  // namespace quadriga

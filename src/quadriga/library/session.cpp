#include "quadriga/library/session.h"

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/library/lent_gradients.h"
#include "quadriga/library/sources.h"
#include "quadriga/library/upkeep.h"
#include "quadriga/train/inputs.h"
#include "quadriga/train/loop.h"
#include "quadriga/train/opening.h"
#include "quadriga/train/placement.h"
#include "quadriga/train/progress.h"

namespace quadriga {
namespace {

class Session {
 public:
  Session(const Call& call, Team& team, int thread)
      : call_(call), team_(team), workers_(*team.workers), has_original_(thread == 0) {
    std::unique_ptr<UserTask> task = call.model.task(assignment());
    task_ = task.get();
    job_.task = std::move(task);
    job_.model = task_->make_model();
    job_.generates = task_->generates();
    const auto share = [&](const ExampleSource* source, const std::string& name) {
      if (source == nullptr) return std::unique_ptr<SharedSource>();
      job_.identity[name] = cat(source->size().value_or(-1), " ", source->repeats());
      return std::make_unique<SharedSource>(*source, workers_);
    };
    job_.train = share(call.train, "training data");
    job_.validation = share(call.evaluated, "validation data");
    if (call.extras.optimiser) job_.identity["--optim"] = "own " + call.extras.optimiser->name;
    Identity shared = call.options.result_values();
    shared.insert(job_.identity.begin(), job_.identity.end());
    check_agreement(shared, workers_);
  }

  Value go() {
    const TrainingOptions& options = call_.options;
    if (job_.train && job_.model.elements(Parameter::Role::kTrained) == 0) {
      throw UserError("none of the model's parameters requires a gradient", "Unfreeze some.");
    }
    AgreedPlan agreed = agree_on_plan(job_, options, team_, options.global_batch_size(team_.asked));
    std::optional<RunFolder> folder;
    if (job_.train) {
      folder.emplace(open_run(job_, options, options.result_values(), team_, agreed));
      for (const std::string& line : agreed.description) log::info(line);
    }
    std::vector<DeviceInfo> devices = team_.form_pipelines(agreed.plan.stages);
    if (devices.empty()) return {};
    const Placement placement(job_, agreed.plan, std::move(devices), options.precision, workers_);
    Engine engine = placement.engine();
    task_->begin(engine, read_all((job_.train ? job_.train : job_.validation)->sample()));
    workers_.wait_for_all();  // the user's tensors have moved
    if (folder) return train(engine, *folder);
    const Json results = evaluate(engine, *job_.validation).json("eval");
    return Value::Map{{"results", results.dump()}, {"outputs", std::move(outputs_)}};
  }

 private:
  Assignment assignment() {
    const Extras& extras = call_.extras;
    Assignment mine{call_.options, workers_, team_.device, has_original_, call_.train != nullptr};
    if (call_.predicts || extras.metrics) {
      mine.score = [&](const Value& outputs) {
        if (call_.predicts) outputs_ = outputs;
        return extras.metrics ? extras.metrics(outputs) : Metrics();
      };
    }
    mine.save_more = [&](const fs::path& folder) {
      if (extras.optimiser) write_file(folder / kOwnOptimiserFile, extras.optimiser->state());
      if (!extras.save_more) return;
      extras.save_more(folder);
      for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
        if (file.is_regular_file()) File::open_input(file).sync();
      }
    };
    mine.weights_file = extras.weights_file;
    return mine;
  }

  Value train(const Engine& engine, RunFolder& folder) {
    const Extras& extras = call_.extras;
    const TrainerOptions& options = call_.options.trainer;
    const auto make_own = [&] {
      return lend_gradients(*extras.optimiser, *task_, engine, options.optimiser,
                            team_.is_thread());
    };
    Loop loop(engine, options, folder.global_batch_size(), *job_.train, job_.validation.get(),
              extras.optimiser ? make_own : Loop::MakeOptimiser());
    Progress progress;
    Upkeep upkeep(extras, *task_, engine, has_original_);
    loop.add(progress);
    loop.add(upkeep);
    if (!extras.callbacks.empty()) loop.heed_requests();
    try {
      loop.train(folder);
    } catch (const Stopped&) {
      task_->publish(engine.executor);
      loop.save_before_stopping(folder);
      throw;
    }
    return Value::Map{{"results", loop.results().dump()}, {"state", loop.state().json().dump()}};
  }

  const Call& call_;
  Team& team_;
  Communicator& workers_;
  bool has_original_;
  Value outputs_;
  Job job_;
  UserTask* task_ = nullptr;
};

}  // namespace

Value take_part(const Call& call, Team& team, int thread) {
  try {
    return Session(call, team, thread).go();
  } catch (const c10::OutOfMemoryError& error) {
    throw less_memory_than_planned(error);
  }
}

}  // namespace quadriga

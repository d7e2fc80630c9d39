#include "quadriga/train/run.h"

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/host.h"
#include "quadriga/parallel/shards.h"
#include "quadriga/train/checkpoint.h"
#include "quadriga/train/inputs.h"
#include "quadriga/train/loop.h"
#include "quadriga/train/opening.h"
#include "quadriga/train/placement.h"
#include "quadriga/train/preparation.h"
#include "quadriga/train/progress.h"

namespace quadriga {
namespace {

const std::string kResultsFile = "all_results.json";
const std::string kPredictionsFile = "predictions.jsonl";

class Run {
 public:
  Run(const RunOptions& options, const OptionSet& declared, Team& team)
      : options_(options),
        team_(team),
        workers_(*team.workers),
        output_dir_(options.output.output_dir),
        job_(prepare_job(options, declared, team)) {}

  Json go(const Identity& result_options) {
    const Plan plan = settle(result_options);
    std::vector<DeviceInfo> devices = team_.form_pipelines(plan.stages);
    if (devices.empty()) return {};
    const Placement placement(job_, plan, std::move(devices), options_.precision, workers_);
    if (!team_.is_guest) placement.hold_heap_to_plan();
    work(placement.engine());
    write_results(placement.memory_report());
    if (folder_) folder_->finish(result_files());
    // So that none reports success for a run whose results are not written.
    workers_.wait_for_all();
    return results_;
  }

 private:
  // A model that does not fit is refused before its weights are hashed, which takes a while.
  Plan settle(const Identity& result_options) {
    const int64_t batch = options_.global_batch_size(team_.asked);
    AgreedPlan agreed = agree_on_plan(job_, options_, team_, batch);
    if (!output_dir_.empty() && workers_.is_first()) check_result_files();
    if (job_.train || workers_.size() > 1) {
      const Identity weights = job_.task->start_identity();
      check_agreement(weights, workers_);
      job_.identity.insert(weights.begin(), weights.end());
    }
    if (job_.train) folder_.emplace(open_run(job_, options_, result_options, team_, agreed));
    for (const std::string& line : agreed.description) log::info(line);
    return agreed.plan;
  }

  void work(const Engine& engine) {
    if (job_.train) {
      loop_.emplace(engine, options_.trainer, folder_->global_batch_size(), *job_.train,
                    job_.validation.get());
      loop_->add(progress_);
    }
    const DeferredStops stops;
    try {
      if (job_.train) train(engine);
      if (job_.validation) {
        const bool done = loop_ && loop_->evaluation();
        report("eval", done ? *loop_->evaluation() : evaluate(engine, *job_.validation));
      }
      if (job_.test) predict(engine);
    } catch (const Stopped&) {
      if (loop_) loop_->save_before_stopping(*folder_);
      throw;
    }
  }

  std::vector<std::string> result_files() const {
    if (job_.test) return {kResultsFile, kPredictionsFile};
    return {kResultsFile};
  }

  // So that no work is done whose result cannot be written.
  void check_result_files() const {
    prepare_output_dir(output_dir_);
    for (const std::string& name : result_files()) {
      if (fs::is_directory(output_dir_ / name)) {
        throw UserError(cat((output_dir_ / name).string(), " is a folder, and is to be a file"),
                        "Choose another --output_dir, or move it away.");
      }
      for (const fs::path& input : job_.inputs) {
        if (!is_within(input, output_dir_ / name)) continue;
        throw UserError(cat("this run would replace its own input, ", input.string()),
                        "Choose another --output_dir.");
      }
    }
    earlier_results();
  }

  void train(const Engine& engine) {
    RunFolder& folder = *folder_;
    const TrainerState& state = loop_->state();
    loop_->train(folder);
    lend_to_first(engine.executor.weights(Executor::Which::kAll), workers_,
                  [&](const LazyTensors& weights) {
                    folder.export_model([&](const fs::path& staging) {
                      job_.task->save_export(weights, staging);
                      write_json(staging / kStateFile, state.json());
                    });
                  });
    results_ = loop_->results();
  }

  void predict(const Engine& engine) {
    std::optional<PendingFile> file;
    if (workers_.is_first()) file.emplace(output_dir_ / kPredictionsFile);
    report("predict",
           evaluate(engine, *job_.test, [&](const Example& example, const Value& output) {
             if (!file) return;
             file->write(job_.task->record(example, output).dump() + "\n");
             if (const auto attached = job_.task->attachment(example, output)) {
               prepare_output_dir((output_dir_ / attached->name).parent_path());
               write_file(output_dir_ / attached->name, attached->content);
             }
           }));
    if (file) file->commit();
    log::info(cat("Saved ", (output_dir_ / kPredictionsFile).string()));
  }

  void report(const std::string& prefix, const Evaluation& evaluation) {
    results_.update(evaluation.json(prefix));
    const Metrics& metrics = evaluation.metrics;
    log::info(cat(prefix == "eval" ? "Evaluated " : "Predicted ",
                  counted(static_cast<int64_t>(metrics.at("samples")), "example"), " in ",
                  fixed(evaluation.seconds, 1), " s",
                  metrics.contains("loss") ? ", with loss " + fixed(metrics.at("loss"), 4) : ""));
    for (const std::string& line : evaluation.report) log::info(line);
  }

  Json earlier_results() const {
    const fs::path path = output_dir_ / kResultsFile;
    return fs::exists(path) ? read_json_object(path) : Json::object();
  }

  // As in the Trainer, the results of other stages that are in the file stay.
  void write_results(const Json& device_memory) {
    int64_t memory = 0;
    for (const Value& peak : workers_.gather(host_memory_use().peak)) memory += peak.as<int64_t>();
    // Threads of one process would each count all of it.
    if (team_.is_thread()) memory = host_memory_use().peak;
    results_.update(job_.facts);
    if (output_dir_.empty() || !workers_.is_first()) return;
    Json all = earlier_results();
    std::erase_if(all.get_ref<Json::object_t&>(), [&](const auto& entry) {
      return (job_.validation && entry.first.starts_with("eval_")) ||
             (job_.test && entry.first.starts_with("predict_"));
    });
    all.update(results_);
    if (job_.train || !all.contains("train_runtime")) {
      all["peak_memory_bytes"] = memory;
      all["device_memory"] = device_memory;
    }
    write_json(output_dir_ / kResultsFile, all);
    results_ = all;
  }

  const RunOptions& options_;
  Team& team_;
  Communicator& workers_;
  fs::path output_dir_;
  Job job_;
  std::optional<RunFolder> folder_;
  Progress progress_;
  std::optional<Loop> loop_;
  Json results_ = Json::object();
};

}  // namespace

Json run(const RunOptions& options, const OptionSet& declared, Team& team) {
  try {
    return Run(options, declared, team).go(declared.result_values());
  } catch (const c10::OutOfMemoryError& error) {
    throw less_memory_than_planned(error);
  }
}

}  // namespace quadriga

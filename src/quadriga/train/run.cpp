#include "quadriga/train/run.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/kernels/cpu.h"
#include "quadriga/parallel/data_parallel.h"
#include "quadriga/train/checkpoint.h"
#include "quadriga/train/plan.h"
#include "quadriga/train/progress.h"
#include "quadriga/train/trainer.h"

namespace quadriga {
namespace {

const std::string kResultsFile = "all_results.json";
const std::string kPredictionsFile = "predictions.jsonl";

Job prepare(const RunOptions& options, c10::Device device, Communicator& workers) {
  // One worker fetches, so that all get the same commit.
  const Value fetched = workers.on_first([&] {
    const ModelFolders folders = options.tasks.fetch(options.model);
    return Value::Map{{"model", folders.model.string()}, {"tokenizer", folders.tokenizer.string()}};
  });
  const ModelFolders folders{fetched.at("model").as<std::string>(),
                             fetched.at("tokenizer").as<std::string>()};
  const DataOptions& data = options.data;
  Job job = options.tasks.build(
      {options.model, data, folders, options.trainer.batch.seed, device, cpu::threads()});
  job.inputs = {folders.model, folders.tokenizer};
  for (const SplitOptions* split : {&data.train, &data.validation, &data.test}) {
    if (!split->file.empty()) job.inputs.emplace_back(split->file);
  }
  return job;
}

class Run {
 public:
  Run(const RunOptions& options, const Devices& devices, Communicator& workers)
      : options_(options),
        devices_(devices),
        workers_(workers),
        output_dir_(options.output.output_dir),
        job_(prepare(options, devices.of_worker.at(workers.rank()), workers)),
        executor_(job_.model, devices.of_worker.at(workers.rank()), workers),
        engine_{*job_.task, job_.model, executor_, workers,
                options.micro_batch_tokens.value_or(default_piece_tokens(job_.model))} {}

  void go(const Identity& result_options) {
    if (!output_dir_.empty()) check_result_files();
    report_plan(job_.model, devices_, engine_.piece_tokens, job_.train != nullptr);
    if (job_.train) train(result_options);
    if (job_.validation) {
      report("eval", evaluation_ ? *evaluation_ : evaluate(engine_, *job_.validation));
    }
    if (job_.test) predict();
    write_results();
    if (folder_) folder_->finish(result_files());
  }

 private:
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

  RunIdentity identity(const Identity& result_options) const {
    const BatchOptions& batch = options_.trainer.batch;
    RunIdentity run{job_.identity,
                    batch.global_batch_size.value_or(batch.for_each_device() * devices_.asked)};
    if (!batch.global_batch_size) run.device_batch_size = batch.for_each_device();
    run.parts.insert(result_options.begin(), result_options.end());
    Hasher shapes;
    for (const auto& [name, tensor] : job_.model.tensors()) shapes.add(cat(name, tensor.sizes()));
    run.parts["model's tensors"] = shapes.hex();
    // Evaluations matter to the result only where they choose the model.
    if (options_.trainer.best_metric().empty()) {
      run.parts.erase("validation data");
    } else {
      const CadenceOptions& cadence = options_.trainer.cadence;
      run.parts["--eval_strategy"] = cadence.eval_strategy;
      run.parts["--eval_delay"] = cat(cadence.eval_delay);
      if (cadence.eval_strategy == "steps")
        run.parts["--eval_steps"] = cat(cadence.evaluating().steps);
    }
    return run;
  }

  void train(const Identity& result_options) {
    std::vector<std::string> written = job_.task->saved_files();
    written.push_back(kStateFile);
    RunFolder& folder =
        folder_.emplace(options_.output, identity(result_options), written, job_.inputs, workers_);
    Trainer trainer(engine_, options_.trainer, folder.global_batch_size(), *job_.train,
                    job_.validation.get());
    const TrainerState& state = trainer.state();
    log::info(cat(state.max_steps ? counted(*state.max_steps, "step") : "Steps",
                  " of --global_batch_size ", folder.global_batch_size(),
                  ", which gives this run on any devices"));
    Progress progress;
    trainer.add(progress);
    trainer.train(folder);

    folder.export_model([&](const fs::path& staging) {
      job_.task->save(job_.model, staging);
      write_json(staging / kStateFile, state.json());
    });
    evaluation_ = trainer.evaluation();
    const auto each_second = [&](int64_t count) {
      return static_cast<double>(count) / state.train_runtime;
    };
    results_ = {{"epoch", state.epoch},
                {"global_batch_size", folder.global_batch_size()},
                {"train_loss", state.run_loss.mean()},
                {"train_skipped_steps", state.run_loss.skipped},
                {"train_samples", job_.train->size().value_or(state.examples_seen)},
                {"train_runtime", state.train_runtime},
                {"train_samples_per_second", each_second(state.examples_seen)},
                {"train_steps_per_second", each_second(state.global_step)},
                {"train_tokens_per_second", each_second(state.num_input_tokens_seen)}};
  }

  void predict() {
    std::optional<PendingFile> file;
    if (workers_.is_first()) file.emplace(output_dir_ / kPredictionsFile);
    report("predict",
           evaluate(engine_, *job_.test, [&](const Example& example, const Value& output) {
             if (file) file->write(job_.task->record(example, output).dump() + "\n");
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
  void write_results() {
    int64_t memory = 0;
    for (const Value& peak : workers_.gather(peak_host_memory())) memory += peak.as<int64_t>();
    if (output_dir_.empty() || !workers_.is_first()) return;
    Json all = earlier_results();
    std::erase_if(all.get_ref<Json::object_t&>(), [&](const auto& entry) {
      return (job_.validation && entry.first.starts_with("eval_")) ||
             (job_.test && entry.first.starts_with("predict_"));
    });
    all.update(results_);
    if (job_.train || !all.contains("train_runtime")) all["peak_memory_bytes"] = memory;
    write_json(output_dir_ / kResultsFile, all);
  }

  const RunOptions& options_;
  const Devices& devices_;
  Communicator& workers_;
  fs::path output_dir_;
  Job job_;
  DataParallel executor_;
  Engine engine_;
  std::optional<RunFolder> folder_;
  std::optional<Evaluation> evaluation_;  // of the trained weights, if training made one
  Json results_ = Json::object();
};

}  // namespace

void run(const RunOptions& options, const Identity& result_options, const Devices& devices,
         Communicator& workers) {
  Run(options, devices, workers).go(result_options);
}

}  // namespace quadriga

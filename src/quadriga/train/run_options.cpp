#include "quadriga/train/run_options.h"

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// A stage of a run, with the names of its options.
struct Stage {
  Command command;
  std::string name;  // in <name>_file and <name>_split_name
  std::string word;  // in do_<word> and max_<word>_samples
  std::string stem;  // of its files in --data_dir
  std::string help;
  SplitOptions& split;
  std::optional<bool>& wanted;

  std::string file() const { return name + "_file"; }
};

std::vector<Stage> stages_of(RunOptions& run) {
  std::vector<Stage> stages;
  const auto add = [&](const Stage& stage) {
    if (run.command == Command::kTrain || run.command == stage.command) stages.push_back(stage);
  };
  add({Command::kTrain, "train", "train", "train",
       "Data to train on: a file, a named pipe, or - for standard input.", run.data.train,
       run.do_train});
  add({Command::kEvaluate, "validation", "eval", "val", "Labelled data to score.",
       run.data.validation, run.do_eval});
  add({Command::kPredict, "test", "predict", "test",
       "Data to write predictions for, labelled or not.", run.data.test, run.do_predict});
  return stages;
}

// A stage that names no file takes a split of --dataset_name. Validation does so unasked, if there
// is such a split.
void take_split(const Stage& stage, RunOptions& run) {
  SplitOptions& split = stage.split;
  if (run.dataset_name.empty() || !split.file.empty()) {
    if (split.split_name.empty()) return;
    throw UserError(cat("--", stage.name, "_split_name is given, and ",
                        split.file.empty() ? "--dataset_name is not" : "so is --" + stage.file()),
                    "It chooses a split of --dataset_name, in place of the file.");
  }
  const CadenceOptions& cadence = run.trainer.cadence;
  const bool validates = stage.command == Command::kEvaluate;
  const bool is_implied =
      validates && run.do_train == true && (cadence.eval_strategy != "no" || cadence.eval_on_start);
  const bool is_asked = is_implied || stage.wanted.value_or(!split.split_name.empty());
  if (!is_asked && (!validates || stage.wanted == false)) return;
  const bool may_hold_out = validates && run.data.validation_split_percentage &&
                            run.do_train == true && split.split_name.empty();
  split.file = run.dataset_name;
  split.of_dataset = {stage.name, !is_asked || may_hold_out};
}

// Settles what the options imply of a stage's file and its length.
void complete(const Stage& stage, RunOptions& run) {
  std::optional<int64_t>& most = stage.split.max_samples;
  if (most == -1) most.reset();
  if (most == 0) {
    throw UserError(cat("--max_", stage.word, "_samples is 0"), "Give at least 1, or -1 for all.");
  }
  if (stage.command == run.command && !stage.wanted) stage.wanted = true;
  take_split(stage, run);
  std::string& file = stage.split.file;
  if (stage.command == Command::kEvaluate && run.data.validation_split_percentage) {
    if (file.empty() && stage.wanted != false) {
      file = run.data.train.file;
    } else if (!stage.split.of_dataset) {
      log::info("--validation_split_percentage is not used");
      run.data.validation_split_percentage.reset();
    }
  }
  if (file.empty() && stage.wanted.value_or(stage.command == Command::kEvaluate)) {
    file = run.tasks.file_in(run.data.data_dir, stage.stem, stage.wanted == true).value_or("");
  }
  if (!file.empty() || run.data.data_dir.empty()) return;
  const fs::path path = fs::path(run.data.data_dir) / (stage.stem + ".source");
  const bool is_implied = stage.command == Command::kEvaluate && fs::exists(path);
  if (stage.wanted.value_or(is_implied)) file = path;
}

}  // namespace

void RunOptions::declare(OptionSet& options) {
  options.group("Model");
  model.declare(options);
  head.declare(options);
  tasks.declare(options);

  options.group("Data");
  for (const Stage& stage : stages_of(*this)) {
    options.add(stage.file(), &stage.split.file, stage.help).per_machine();
    options
        .add(cat("max_", stage.word, "_samples"), &stage.split.max_samples,
             cat("Use only the first examples of --", stage.file(), "; -1 is all."))
        .alias("n_" + stage.stem)
        .at_least(-1);
    options.add(
        stage.name + "_split_name", &stage.split.split_name,
        cat("The split of --dataset_name to take in its place. Default: ", stage.name, "."));
    if (command != Command::kTrain) continue;
    options.add("do_" + stage.word, &stage.wanted,
                cat("Whether to use --", stage.file(), ". Default: if it is given."));
  }
  options
      .add("dataset_name", &dataset_name,
           "A data set on the hub or in a folder, for the files that are not named. Its test split "
           "needs --do_predict.")
      .per_machine();
  options.add("dataset_config_name", &dataset_config_name, "Which of its configurations.")
      .alias("dataset_config");
  options
      .add("data_dir", &data.data_dir,
           "For the files that are not named: a folder of forms, or of parallel text (train, val "
           "and test, each "
           ".source and .target; the last needs --do_predict). For table-qa, the folder that the "
           "paths of tables start from.")
      .per_machine();
  if (command == Command::kTrain) {
    options
        .add("validation_split_percentage", &data.validation_split_percentage,
             "For a causal model without validation data: hold out this share of the training "
             "rows, from their start.")
        .above(0)
        .below(100);
  }
  data.declare(options);

  options.group("Output");
  Option& folder =
      options.add("output_dir", &output.output_dir, "The folder for the results.").per_machine();
  if (command != Command::kEvaluate && !only_plans) folder.required();
  if (only_plans) options.add("json", &json, "Print the plan as JSON.");
  if (command == Command::kTrain) output.declare(options);
  options.add("disable_tqdm", &disable_tqdm, "Plain lines on a terminal too, and no progress bar.")
      .per_machine();

  if (command == Command::kTrain) {
    options.group("Frozen parts and LoRA");
    tuning.declare(options);
    trainer.declare(options);
  }

  options.group("Devices");
  devices.declare(options);
  precision.declare(options);

  options.group("Memory");
  layout.declare(options, command == Command::kTrain);

  options.group("Machines and restarts");
  launch.declare(options);
}

void RunOptions::settle(OptionSet& options) {
  tasks.settle(options, model, command == Command::kTrain && do_train != false);
  precision.check();
  layout.check();
  if (!dataset_name.empty() && !data.data_dir.empty()) {
    throw UserError("--dataset_name and --data_dir are both given", "Leave one of them out.");
  }
  if (dataset_name.empty() && !dataset_config_name.empty()) {
    throw UserError("--dataset_config_name is given, and --dataset_name is not",
                    "Name the data set too.");
  }
  for (const Stage& stage : stages_of(*this)) complete(stage, *this);
  const bool evaluates_in_training = trainer.cadence.eval_strategy != "no" && do_train == true;
  bool has_work = false;
  for (const Stage& stage : stages_of(*this)) {
    std::string& file = stage.split.file;
    if (stage.wanted == true && file.empty()) {
      const bool may_hold_out = command == Command::kTrain && stage.command == Command::kEvaluate;
      throw UserError(
          cat("--", stage.file(), " is missing"),
          command == Command::kTrain
              ? cat("Name the file or a --dataset_name, or give --do_", stage.word, " false.",
                    may_hold_out ? " A causal model also takes --validation_split_percentage 5."
                                 : "")
              : "Name the file or a --dataset_name.");
    }
    // As in the Trainer, evaluating during training implies --do_eval.
    const bool implied = stage.command == Command::kEvaluate && evaluates_in_training;
    if (stage.wanted == false && !file.empty() && !implied) {
      log::info(cat("--", stage.file(), " is not used: --do_", stage.word, " is false"));
      file.clear();
      stage.split.of_dataset.reset();
    }
    if (file.empty()) continue;
    if (launch.max_restarts > 0 && is_pipe(file)) {
      throw UserError(
          cat("--max_restarts cannot be used with --", stage.file(), ", which is a pipe"),
          "A pipe cannot be read again. Restart the whole command, with its writer.");
    }
    has_work = true;
  }
  if (!has_work) {
    throw UserError("--do_train is false, and there is nothing else to do",
                    "Give --do_train, or --do_eval or --do_predict with its file.");
  }
  if (command != Command::kEvaluate && !only_plans && output.output_dir.empty()) {
    throw UserError("--output_dir is empty", "Name a folder.");
  }
  if (do_train == false && !output.resume_from_checkpoint.empty()) {
    throw UserError("--resume_from_checkpoint is for training, and --do_train is false",
                    "To evaluate a checkpoint, give it as --model_name_or_path.");
  }
  if (do_train == false && tuning.merge_lora) {
    throw UserError("--merge_lora is for training, and --do_train is false",
                    "To merge a finished run, repeat its command with --merge_lora, another "
                    "--output_dir, and its last checkpoint as --resume_from_checkpoint.");
  }
  if (do_train == true) trainer.check(!data.validation.file.empty());
}

}  // namespace quadriga

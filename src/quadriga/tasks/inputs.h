#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/files.h"
#include "quadriga/base/python.h"
#include "quadriga/formats/input.h"
#include "quadriga/hub/repository.h"

namespace quadriga {

struct ModelOptions {
  std::string model_name_or_path;
  std::string tokenizer_name;
  bool ignore_mismatched_sizes = false;
  HubOptions hub;

  void declare(OptionSet& options);
};

// One of the three files. An empty name means that the run does without.
struct SplitOptions {
  std::string file;
  std::optional<int64_t> max_samples;
  std::string split_name;

  struct OfDataset {
    std::string usual_name;  // train, validation or test
    bool is_optional = false;
  };
  // Set once the options are settled, if `file` is the name of a data set.
  std::optional<OfDataset> of_dataset;
};

// How data is read, as far as tasks share it.
struct DataOptions {
  SplitOptions train, validation, test;
  std::string data_dir;
  std::string text_column_name;
  std::string label_column_name;
  std::vector<std::string> labels;
  std::optional<int64_t> max_seq_length;
  bool streaming = false;
  int64_t shuffle_buffer_size = 10000;
  std::string file_format = "auto";
  // If it is set once the options are settled, the training data stands in for validation data
  // that is not named, or that a data set lacks.
  std::optional<double> validation_split_percentage;

  void declare(OptionSet& options);
};

// What every task's head and loss take.
struct HeadOptions {
  double label_smoothing_factor = 0;
  bool return_logits = false;

  void declare(OptionSet& options);
};

// Which weights are trained.
struct TuningOptions {
  bool freeze_encoder = false;
  bool freeze_embeds = false;
  bool use_peft = false;
  std::optional<int64_t> lora_r;
  std::optional<double> lora_alpha, lora_dropout;
  std::vector<std::string> lora_target_modules;
  bool merge_lora = false;

  void declare(OptionSet& options);

  bool describes_adapter() const {
    return lora_r || lora_alpha || lora_dropout || !lora_target_modules.empty();
  }
};

// Where the model and its tokenizer are, once fetched. Empty if the run starts from nothing.
struct ModelFolders {
  fs::path model;
  fs::path tokenizer;
  fs::path adapter;  // empty, or an adapter on `model`
};

// The files that the run uses.
struct DataInputs {
  std::optional<Input> train, validation, test;
  // If it is set, the first two are the same data, and so much of its start is for validation.
  std::optional<double> percent_held_out;
};

// What a task builds its Job from.
struct TaskInputs {
  const ModelOptions& model;
  const DataOptions& data;
  const HeadOptions& head;
  const TuningOptions& tuning;
  DataInputs files;
  ModelFolders folders;
  Python python;
  bool by_epochs = true;  // the run's length follows from that of its data
  int64_t seed = 0;
  int threads = 1;
  bool needs_weights = true;  // a plan does not
};

}  // namespace quadriga

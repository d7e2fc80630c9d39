#pragma once

#include <c10/core/Device.h>

#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/files.h"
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
};

// How data is read, as far as tasks share it.
struct DataOptions {
  SplitOptions train, validation, test;
  std::string text_column_name;
  std::string label_column_name;
  std::vector<std::string> labels;
  std::optional<int64_t> max_seq_length;
  bool streaming = false;
  int64_t shuffle_buffer_size = 10000;

  void declare(OptionSet& options);
};

// Where the model and its tokenizer are, once fetched.
struct ModelFolders {
  fs::path model;
  fs::path tokenizer;
};

// The files that the run uses.
struct DataInputs {
  std::optional<Input> train, validation, test;
};

// What a task builds its Job from.
struct TaskInputs {
  const ModelOptions& model;
  const DataOptions& data;
  DataInputs files;
  ModelFolders folders;
  bool by_epochs = true;  // the run's length follows from that of its data
  int64_t seed = 0;
  c10::Device device = c10::kCPU;
  int threads = 1;
};

}  // namespace quadriga

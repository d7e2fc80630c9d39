#include "quadriga/tasks/inputs.h"

#include "quadriga/base/options.h"

namespace quadriga {

void ModelOptions::declare(OptionSet& options) {
  options.add("model_name_or_path", &model_name_or_path, "A folder, or a model's name on the hub.")
      .required()
      .per_machine();
  options.add("tokenizer_name", &tokenizer_name, "Take the tokenizer from here instead.")
      .per_machine();
  options.add("ignore_mismatched_sizes", &ignore_mismatched_sizes,
              "Train a new head if the checkpoint's is for other labels.");
  hub.declare(options);
}

void DataOptions::declare(OptionSet& options) {
  options.add("text_column_name", &text_column_name,
              "The key, column name or column number of the text. Default: inferred.");
  options.add("label_column_name", &label_column_name, "The same, for the labels.");
  options.add("labels", &labels,
              "The names of the labels 0, 1, ... Default: those in the training file.");
  options
      .add("max_seq_length", &max_seq_length,
           "The most tokens in one sequence; longer input goes through windows. Default: the "
           "trained model's setting, or its number of positions.")
      .at_least(1);
  options.add("streaming", &streaming,
              "Read the files as they are needed, and hold none in memory. A pipe is always read "
              "so.");
  options
      .add("shuffle_buffer_size", &shuffle_buffer_size,
           "How many examples of a stream are held, to draw the next from.")
      .at_least(1);
}

}  // namespace quadriga

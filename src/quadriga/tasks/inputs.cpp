#include "quadriga/tasks/inputs.h"

#include "quadriga/base/options.h"

namespace quadriga {

void ModelOptions::declare(OptionSet& options) {
  options
      .add("model_name_or_path", &model_name_or_path,
           "A folder, or a model's name on the hub. Required, except to train table-qa.")
      .per_machine();
  options.add("tokenizer_name", &tokenizer_name, "Take the tokenizer from here instead.")
      .per_machine();
  options.add("ignore_mismatched_sizes", &ignore_mismatched_sizes,
              "Train a new head if the checkpoint's is for other labels.");
  hub.declare(options);
}

void DataOptions::declare(OptionSet& options) {
  options
      .add("text_column_name", &text_column_name,
           "The key, column name or column number of the text. Default: inferred.")
      .alias("text_column");
  options.add("label_column_name", &label_column_name,
              "The same, for the labels or the target text.");
  options.add("labels", &labels,
              "The names of the labels 0, 1, ... Default: those that the training data has.");
  options
      .add("max_seq_length", &max_seq_length,
           "The most tokens in one sequence; a tagger takes longer input through windows. "
           "Default: the trained model's setting, or its number of positions.")
      .at_least(1);
  options.add("file_format", &file_format, "The layout of the data files.")
      .choices({"auto", "columns", "jsonl", "csv", "tsv", "text"});
  options.add("streaming", &streaming,
              "Read the files as they are needed, and hold none in memory. A pipe is always read "
              "so.");
  options
      .add("shuffle_buffer_size", &shuffle_buffer_size,
           "How many examples of a stream are held, to draw the next from.")
      .at_least(1);
}

void HeadOptions::declare(OptionSet& options) {
  options
      .add("label_smoothing_factor", &label_smoothing_factor,
           "The share of each target that is spread over all labels, or the whole vocabulary.")
      .alias("label_smoothing")
      .at_least(0)
      .below(1)
      .affects_result();
  options.add("return_logits", &return_logits,
              "Add each label's score to predictions.jsonl, or for text each target token's "
              "log-probability.");
}

void TuningOptions::declare(OptionSet& options) {
  options
      .add("freeze_encoder", &freeze_encoder,
           "Do not train the encoder, nor the embeddings that it shares.")
      .affects_result();
  options.add("freeze_embeds", &freeze_embeds, "Do not train the tables of words and positions.")
      .affects_result();
  options.add("use_peft", &use_peft, "Train a LoRA adapter. Each --lora option implies it.")
      .alias("use_lora");
  options.add("lora_r", &lora_r, "The adapter's rank. Default: 8.").at_least(1).at_most(4096);
  options.add("lora_alpha", &lora_alpha, "Its output is scaled by alpha / rank. Default: 8.")
      .above(0);
  options.add("lora_dropout", &lora_dropout, "Dropout on its input. Default: 0.")
      .at_least(0)
      .below(1);
  options.add("lora_target_modules", &lora_target_modules,
              "The ends of the names of the linear layers to adapt, or all-linear. Default: "
              "queries and values.");
  options.add("merge_lora", &merge_lora, "Export whole weights with the adapter added in.");
}

}  // namespace quadriga

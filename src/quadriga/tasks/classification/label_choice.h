#pragma once

#include "quadriga/tasks/classification/labels.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/row_file.h"

namespace quadriga::classification {

inline const std::string kClassSuffix = "ForSequenceClassification";

struct LabelOptions {
  std::optional<bool> do_regression;
  std::string label_delimiter;
};

struct LabelChoice {
  Labels labels;
  bool needs_new_head;
};

// Between those of the checkpoint's head and those of the training file. `first` is that file, if
// the run has one. A row's label is its last value.
LabelChoice choose_labels(const TaskInputs& inputs, const LabelOptions& options,
                          const Pretrained& model, const RowFile& first);

}  // namespace quadriga::classification

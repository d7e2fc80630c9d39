#pragma once

#include <optional>
#include <string>

#include "quadriga/formats/tagged_text.h"
#include "quadriga/tasks/forms/options.h"
#include "quadriga/tasks/tagging/windows.h"

namespace quadriga::tagging {

// Each setting that the user leaves out is the trained model's, and only then a default.
struct TaggingOptions {
  std::optional<bool> crf;
  std::string tag_scheme = "auto";
  std::optional<int64_t> stride;
  bool return_entity_level_metrics = false;
  forms::FormOptions forms;

  void declare(OptionSet& options);

  bool uses_crf(const Pretrained& model, const HeadOptions& head) const;
  Windowing windowing(const DataOptions& data, const Pretrained& model, int64_t positions) const;
};

// If the user lists no labels, they are the classes that the data names for its tags.
TaggedFormat format_of(const Input& input, const TaskInputs& inputs, const Pretrained& model);

// What a model trained with these settings remembers of them.
Json settings_to_remember(const Input& training, const TaggedFormat& format,
                          const Windowing& windowing, bool crf, const std::string& tag_scheme);

}  // namespace quadriga::tagging

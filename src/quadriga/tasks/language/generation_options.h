#pragma once

#include <optional>
#include <string>

#include "quadriga/base/json.h"
#include "quadriga/tasks/inputs.h"

namespace quadriga::language {

inline const std::string kGenerationFile = "generation_config.json";

// Each that the user leaves out is the model's own.
struct GenerationOptions {
  std::optional<bool> predict_with_generate;
  std::string generation_config;
  std::optional<int64_t> num_beams, generation_max_length, max_new_tokens, min_new_tokens;
  std::optional<bool> do_sample;
  std::optional<double> temperature, top_p, length_penalty, repetition_penalty;
  std::optional<int64_t> top_k, no_repeat_ngram_size;

  void declare(OptionSet& options);

  // The model's settings, with these over them.
  Json over(const Json& stored) const;
};

}  // namespace quadriga::language

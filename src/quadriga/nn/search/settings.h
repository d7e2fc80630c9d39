#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/json.h"

namespace quadriga {

// How text is chosen from a model's logits. Meanings and defaults are those of transformers.
struct SearchSettings {
  enum class EarlyStopping : uint8_t { kNo, kYes, kNever };

  int64_t num_beams = 1;
  bool do_sample = false;
  double temperature = 1;
  int64_t top_k = 50;  // 0: no limit
  double top_p = 1;
  double min_p = 0;

  double repetition_penalty = 1;
  double length_penalty = 1;
  EarlyStopping early_stopping = EarlyStopping::kNo;
  int64_t no_repeat_ngram_size = 0;
  int64_t encoder_no_repeat_ngram_size = 0;

  int64_t min_length = 0;                 // counts the prompt
  std::optional<int64_t> min_new_tokens;  // if set, replaces min_length
  // As read: the caller turns them into Prompt::most_new_tokens.
  std::optional<int64_t> max_length;
  std::optional<int64_t> max_new_tokens;

  std::vector<int32_t> end_tokens;
  std::vector<int32_t> forced_end_tokens;
  std::vector<int32_t> suppress_tokens;
  std::vector<int32_t> begin_suppress_tokens;
  std::optional<int32_t> forced_first_token;  // follows a prompt of one token, and no other
  std::optional<int32_t> decoder_start_token;
  std::optional<int32_t> begin_token;
  std::vector<std::vector<int32_t>> bad_words;
  bool renormalize_logits = false;

  // From the keys of a generation_config.json, which `file` names in messages. A value of the wrong
  // type or range is a UserError, and so is a key that would change the text and is not
  // implemented.
  static SearchSettings read(const Json& json, const std::string& file, int64_t vocabulary);

  // The generation keys of an older config.json, for a model without a generation_config.json.
  static Json keys_in_model_config(const Json& config);
};

}  // namespace quadriga

#pragma once

#include "quadriga/tasks/task.h"

namespace quadriga::language {

// How generated text is scored against its reference. Perplexity is always given.
struct TextMetrics {
  bool bleu_and_chrf = false;
  bool rouge = false;
  bool exact_match = false;
  std::string language;        // of the text, which chooses BLEU's tokens
  bool in_validation = false;  // whether they can choose the best model
};

std::unique_ptr<Scorer> make_scorer(const TextMetrics& metrics);

}  // namespace quadriga::language

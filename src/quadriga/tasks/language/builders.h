#pragma once

#include <memory>

#include "quadriga/tasks/builder.h"
#include "quadriga/tasks/language/generation_options.h"

// `generation` outlives each builder.
namespace quadriga::language {

// Translation and summarisation.
std::unique_ptr<TaskBuilder> make_seq2seq_builder(const GenerationOptions& generation);
std::unique_ptr<TaskBuilder> make_causal_builder(const GenerationOptions& generation);

}  // namespace quadriga::language

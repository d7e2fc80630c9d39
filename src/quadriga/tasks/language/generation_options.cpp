#include "quadriga/tasks/language/generation_options.h"

#include "quadriga/base/options.h"

namespace quadriga::language {
namespace {

// What transformers wrote into every model that had no limit of its own.
constexpr int64_t kLibraryMaxLength = 20;

}  // namespace

void GenerationOptions::declare(OptionSet& options) {
  options.add("predict_with_generate", &predict_with_generate,
              "Whether evaluation and prediction generate text. Default: yes, but for the "
              "evaluation of a causal model.");
  options
      .add("generation_config", &generation_config,
           "A file or folder whose settings go over the model's generation_config.json.")
      .per_machine();
  options.add("num_beams", &num_beams, "1 is greedy search.")
      .alias("generation_num_beams")
      .alias("eval_beams")
      .at_least(1)
      .at_most(256);
  options
      .add("generation_max_length", &generation_max_length,
           "The most tokens in an output, its prompt or start token included.")
      .at_least(2);
  options
      .add("max_new_tokens", &max_new_tokens,
           "The same without them. Default: the model's limit, or 256.")
      .at_least(1);
  options.add("min_new_tokens", &min_new_tokens, "No end token comes before this many.")
      .at_least(0);
  options.add("do_sample", &do_sample, "Draw tokens at random, as a function of --seed.");
  options.add("temperature", &temperature, "In sampling, divides the logits.").above(0);
  options.add("top_k", &top_k, "Sample from this many tokens; 0 is all.").at_least(0);
  options.add("top_p", &top_p, "Sample from the likeliest tokens with this much probability.")
      .above(0)
      .at_most(1);
  options.add("length_penalty", &length_penalty,
              "A beam's log-probability is divided by its length to this power.");
  options.add("repetition_penalty", &repetition_penalty, "Over 1, discourages tokens already used.")
      .above(0);
  options.add("no_repeat_ngram_size", &no_repeat_ngram_size, "No run of this many tokens recurs.")
      .at_least(0);
}

Json GenerationOptions::over(const Json& stored) const {
  Json all = stored;
  if (all.value("max_length", Json()) == kLibraryMaxLength) all.erase("max_length");
  const auto set = [&](const std::string& key, const Json& value) {
    if (key == "max_length") all.erase("max_new_tokens");
    all[key] = value;
  };
  if (!generation_config.empty()) {
    const fs::path path = generation_config;
    const Json given = read_json_object(fs::is_directory(path) ? path / kGenerationFile : path);
    for (const auto& [key, value] : given.items()) set(key, value);  // max_length comes first
  }
  const auto take = [&](const char* key, const auto& option) {
    if (option) set(key, *option);
  };
  take("num_beams", num_beams);
  take("max_length", generation_max_length);
  take("max_new_tokens", max_new_tokens);
  take("min_new_tokens", min_new_tokens);
  take("do_sample", do_sample);
  take("temperature", temperature);
  take("top_k", top_k);
  take("top_p", top_p);
  take("length_penalty", length_penalty);
  take("repetition_penalty", repetition_penalty);
  take("no_repeat_ngram_size", no_repeat_ngram_size);
  return all;
}

}  // namespace quadriga::language

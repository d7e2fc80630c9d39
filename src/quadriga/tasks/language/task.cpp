#include "quadriga/tasks/language/task.h"

#include <ATen/ops/tensor.h>

#include "quadriga/base/random.h"
#include "quadriga/nn/generation.h"
#include "quadriga/nn/language_head.h"

namespace quadriga::language {

Terms LanguageTask::counts(std::span<const Example> examples) const {
  size_t count = 0;
  for (const Example& example : examples) count += text_of(example).targets.size();
  return {{kTokensTerm, static_cast<double>(count)}};
}

Value LanguageTask::collate(std::span<const Example> examples,
                            std::optional<uint32_t> step_key) const {
  PackedIds sources(step_key);
  PackedIds inputs(step_key);
  std::vector<int64_t> rows, targets;
  for (const Example& example : examples) {
    const Text& text = text_of(example);
    if (text.targets.empty()) continue;
    sources.add(example.id, text.source);
    const int64_t first = inputs.size();
    inputs.add(example.id, text.inputs, text.lengths);
    for (int64_t i = 0, count = std::ssize(text.targets); i < count; ++i) {
      rows.push_back(text.predictors.empty() ? inputs.size() - count + i
                                             : first + text.predictors[i]);
    }
    targets.append_range(text.targets);
  }
  Value decoder = inputs.state();
  decoder["targets"] = at::tensor(targets);
  if (std::ssize(rows) < inputs.size()) decoder["output_rows"] = at::tensor(rows);
  if (sources.size() == 0) return decoder;
  Value state = sources.state();
  state["target"] = std::move(decoder);
  return state;
}

Inference LanguageTask::infer(std::span<const Example> examples, Executor& executor) const {
  Inference result{Value::List(examples.size(), Value::Map())};
  if (counts(examples).at(kTokensTerm) > 0) {
    const Value state = executor.infer(collate(examples, std::nullopt));
    result.loss = state.at("loss").as<Value::Map>();
    int64_t first = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
      const int64_t count = std::ssize(text_of(examples[i]).targets);
      if (count == 0) continue;
      result.outputs[i]["log_probabilities"] =
          state.tensor("log_probabilities").narrow(0, first, count);
      first += count;
    }
  }
  write_texts(examples, executor, result.outputs);
  return result;
}

void LanguageTask::write_texts(std::span<const Example> examples, Executor& executor,
                               Value::List& outputs) const {
  std::vector<Prompt> prompts;
  std::vector<size_t> wanted;
  for (size_t i = 0; i < examples.size(); ++i) {
    const std::optional<Prompt>& prompt = text_of(examples[i]).prompt;
    if (!prompt) continue;
    prompts.push_back(*prompt);
    prompts.back().key = random::key(settings_.seed, "sampling", examples[i].id);
    wanted.push_back(i);
  }
  if (prompts.empty()) return;
  const SearchSettings& search = settings_.search;
  const std::vector<Generated> all = generate(executor, search, prompts);
  for (size_t i = 0; i < all.size(); ++i) {
    // A forced language code is no part of the text, though some tokenizers would print it.
    const bool has_code = search.forced_first_token && !tokenizer().languages().empty();
    std::string text = tokenizer().decode(std::span(all[i].ids).subspan(has_code ? 1 : 0), true);
    if (text_of(examples[wanted[i]]).prompt_lost_space && text.starts_with(' ')) text.erase(0, 1);
    Value& output = outputs[wanted[i]];
    output["text"] = text;
    output["length"] = std::ssize(all[i].ids);
    output["hit_limit"] = all[i].hit_limit;
  }
}

Json LanguageTask::record(const Example& /*example*/, const Value& output) const {
  Json line = Json::object();
  if (output.contains("text")) line["text"] = output.at("text").as<std::string>();
  if (!output.contains("log_probabilities")) return line;
  const at::Tensor& each = output.tensor("log_probabilities");
  if (!output.contains("text")) line["log_probability"] = each.sum(at::kDouble).item<double>();
  if (settings_.returns_log_probabilities) {
    const auto* first = each.const_data_ptr<float>();
    line["log_probabilities"] = std::vector(first, first + each.numel());
  }
  return line;
}

}  // namespace quadriga::language

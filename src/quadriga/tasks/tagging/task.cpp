#include "quadriga/tasks/tagging/task.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include <limits>

#include "quadriga/base/strings.h"
#include "quadriga/tasks/tagging/examples.h"
#include "quadriga/tasks/tagging/head.h"
#include "quadriga/tasks/tagging/scorer.h"

namespace quadriga::tagging {
namespace {

ChainScores legal_moves(const Labels& labels) {
  const auto score = [&](std::string_view from, std::string_view to) {
    return may_follow(labels.scheme(), from, to) ? 0 : -std::numeric_limits<float>::infinity();
  };
  std::vector<float> start;
  std::vector<float> transitions;
  std::vector<float> end;
  for (const std::string& from : labels.names()) {
    start.push_back(score({}, from));
    end.push_back(score(from, {}));
    for (const std::string& to : labels.names()) transitions.push_back(score(from, to));
  }
  return {at::tensor(start), at::tensor(transitions).view({labels.size(), -1}), at::tensor(end)};
}

void append(std::vector<int64_t>& all, const std::vector<int32_t>& more, int64_t offset = 0) {
  for (const int32_t item : more) all.push_back(offset + item);
}

}  // namespace

TaggingTask::TaggingTask(std::shared_ptr<const Pretrained> pretrained, Labels labels,
                         Settings settings)
    : PretrainedTask(std::move(pretrained)),
      labels_(std::move(labels)),
      settings_(settings),
      legal_(settings_.crf ? legal_moves(labels_) : ChainScores()) {}

Terms TaggingTask::counts(std::span<const Example> examples) const {
  size_t count = 0;
  for (const Example& example : examples) {
    const size_t words = encoded(example).loss_words.size();
    count += settings_.crf ? std::min<size_t>(words, 1) : words;
  }
  return {{kLossTerm, static_cast<double>(count)}};
}

Value TaggingTask::collate(std::span<const Example> examples,
                           std::optional<uint32_t> step_key) const {
  std::vector<int64_t> ids, lengths, word_rows, gold_words, gold_tags, gold_lengths;
  TokenKeys keys(step_key.value_or(0));
  for (const Example& example : examples) {
    const EncodedSentence& sentence = encoded(example);
    append(gold_words, sentence.loss_words, std::ssize(word_rows));
    append(gold_tags, sentence.loss_tags);
    if (!sentence.loss_words.empty()) gold_lengths.push_back(std::ssize(sentence.loss_words));
    append(word_rows, sentence.windows.word_rows, std::ssize(ids));
    append(ids, sentence.windows.ids);
    append(lengths, sentence.windows.lengths);
    if (step_key) keys.add_example(example.id, example.tokens);
  }
  if (ids.empty()) {  // only blank lines: the blocks get one token that nothing reads
    ids = {0};
    lengths = {1};
  }
  Value state = Value::Map{{"ids", at::tensor(ids)},
                           {"sequences", Packing::of(lengths).value()},
                           {"output_rows", at::tensor(word_rows)}};
  if (step_key) state["keys"] = keys.value();
  if (!gold_words.empty()) {
    state["gold"] = Value::Map{{"words", at::tensor(gold_words)},
                               {"tags", at::tensor(gold_tags)},
                               {"sentences", Packing::of(gold_lengths).value()}};
  }
  return state;
}

Inference TaggingTask::infer(std::span<const Example> examples, Executor& executor) const {
  const Value state = executor.infer(collate(examples, std::nullopt));
  ChainScores chain;
  if (settings_.crf) {
    const Value& crf = state.at("crf");
    chain = {crf.tensor("start") + legal_.start, crf.tensor("transitions") + legal_.transitions,
             crf.tensor("end") + legal_.end};
  }
  const at::Tensor highest = state.tensor("logits").argmax(1);
  Value::List all;
  int64_t first = 0;
  for (const Example& example : examples) {
    const int64_t words = std::ssize(encoded(example).sentence.words);
    const at::Tensor logits = state.tensor("logits").narrow(0, first, words);
    Value& output = all.emplace_back();
    output[settings_.crf ? "tags_without_crf" : "tags"] = highest.narrow(0, first, words);
    if (settings_.crf) output["tags"] = at::tensor(best_path(logits, chain));
    if (settings_.return_logits) output["logits"] = logits;
    first += words;
  }
  return {all, state.at("loss").as<Value::Map>()};
}

std::unique_ptr<Scorer> TaggingTask::scorer() const {
  return make_scorer(labels_, settings_.crf, settings_.overall_names);
}

Json TaggingTask::record(const Example& example, const Value& output) const {
  Json line{{"tokens", encoded(example).sentence.words},
            {"tags", tag_names(output.tensor("tags"), labels_)}};
  if (settings_.return_logits) {
    line["logits"] = Json::array();
    for (const at::Tensor& word : output.tensor("logits").unbind()) {
      const auto* first = word.const_data_ptr<float>();
      line["logits"].push_back(std::vector(first, first + word.numel()));
    }
  }
  return line;
}

std::string TaggingTask::origin(const Example& example) const {
  return cat(*encoded(example).file, ":", encoded(example).sentence.line);
}

}  // namespace quadriga::tagging

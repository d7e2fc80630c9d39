#include "quadriga/tasks/tagging/task.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include <limits>

#include "quadriga/tasks/forms/prediction.h"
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

forms::PagePrediction on_page(const Example& example, const Value& output, const Labels& labels) {
  const FormPage& page = *encoded(example).sentence.page;
  return {page, example.id, forms::entities_tagged(page, tag_names(output.tensor("tags"), labels))};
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
  std::vector<int64_t> gold_words, gold_tags, gold_lengths;
  forms::WindowBatch batch(architecture().first(), step_key);
  for (const Example& example : examples) {
    const EncodedSentence& sentence = encoded(example);
    append(gold_words, sentence.loss_words, batch.outputs());
    append(gold_tags, sentence.loss_tags);
    if (!sentence.loss_words.empty()) gold_lengths.push_back(std::ssize(sentence.loss_words));
    batch.add(example.id, sentence.windows, sentence.view, sentence.windows.word_rows);
  }
  Value state = std::move(batch).state();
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
  if (encoded(example).sentence.page) line.update(on_page(example, output, labels_).record());
  if (settings_.return_logits) {
    line["logits"] = Json::array();
    for (const at::Tensor& word : output.tensor("logits").unbind()) {
      const auto* first = word.const_data_ptr<float>();
      line["logits"].push_back(std::vector(first, first + word.numel()));
    }
  }
  return line;
}

std::optional<Attachment> TaggingTask::attachment(const Example& example,
                                                  const Value& output) const {
  if (!encoded(example).sentence.page) return std::nullopt;
  return on_page(example, output, labels_).drawing();
}

std::string TaggingTask::origin(const Example& example) const {
  return place_of(encoded(example).sentence, *encoded(example).file);
}

}  // namespace quadriga::tagging

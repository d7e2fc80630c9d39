#include "quadriga/tasks/classification/task.h"

#include <ATen/ops/tensor.h>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/label_scores.h"
#include "quadriga/tasks/classification/head.h"
#include "quadriga/tasks/classification/item.h"

namespace quadriga::classification {
namespace {

std::span<const float> logits_of(const Value& output) {
  const auto& logits = output.as<at::Tensor>();
  return {logits.const_data_ptr<float>(), static_cast<size_t>(logits.numel())};
}

// The highest, or all that are likelier than not.
std::vector<int64_t> chosen(std::span<const float> logits, Problem problem) {
  if (problem == Problem::kOneLabel) return {std::ranges::max_element(logits) - logits.begin()};
  std::vector<int64_t> ids;
  for (int64_t id = 0; id < std::ssize(logits); ++id) {
    if (logits[id] > 0) ids.push_back(id);
  }
  return ids;
}

// The gold of an example that is in the loss, or null.
const Gold* in_loss(const Example& example, Problem problem) {
  const std::optional<Gold>& gold = item_of(example).gold;
  return gold && (gold->unknown.empty() || problem == Problem::kSeveralLabels) ? &*gold : nullptr;
}

class ItemScorer final : public Scorer {
 public:
  explicit ItemScorer(const Labels& labels)
      : problem_(labels.problem()), labels_(labels.size(), problem_ == Problem::kSeveralLabels) {}

  void add(const Example& example, const Value& output) override {
    const std::optional<Gold>& gold = item_of(example).gold;
    ++(gold ? scored_ : unscored_);
    if (!gold) return;
    if (problem_ == Problem::kRegression) return numbers_.add(logits_of(output)[0], gold->value);
    labels_.add(chosen(logits_of(output), problem_), gold->ids);
  }

  Metrics metrics() const override {
    if (scored_ == 0 && unscored_ > 0) return {};
    return problem_ == Problem::kRegression ? numbers_.scores() : labels_.scores();
  }

  std::vector<std::string> report() const override {
    std::vector<std::string> scores;
    for (const auto& [name, value] : metrics()) scores.push_back(cat(name, " ", fixed(value, 4)));
    return scores.empty() ? scores : std::vector{join(scores)};
  }

 private:
  Problem problem_;
  LabelScores labels_;
  RegressionScores numbers_;
  int64_t scored_ = 0, unscored_ = 0;
};

}  // namespace

ClassificationTask::ClassificationTask(const std::shared_ptr<const Pretrained>& pretrained,
                                       Labels labels, bool return_logits)
    : PretrainedTask(pretrained),
      model_(pretrained->architecture()),
      decoder_start_(
          static_cast<int32_t>(pretrained->config().integer("decoder_start_token_id", 2))),
      labels_(std::move(labels)),
      return_logits_(return_logits) {}

Terms ClassificationTask::counts(std::span<const Example> examples) const {
  const int64_t each = labels_.problem() == Problem::kSeveralLabels ? labels_.size() : 1;
  const int64_t count = std::ranges::count_if(examples, [&](const Example& example) {
    return in_loss(example, labels_.problem()) != nullptr;
  });
  return {{kLossTerm, static_cast<double>(count * each)}};
}

// An encoder's head reads a text's first token, and a decoder's its last.
Value ClassificationTask::collate(std::span<const Example> examples,
                                  std::optional<uint32_t> step_key) const {
  const bool has_both = model_.encoder && model_.decoder;
  PackedIds texts(step_key);
  PackedIds shifted(step_key);
  std::vector<int64_t> rows, types;
  for (const Example& example : examples) {
    const Item& item = item_of(example);
    rows.push_back(texts.size() + (model_.decoder ? std::ssize(item.ids) - 1 : 0));
    texts.add(example.id, item.ids);
    types.append_range(item.type_ids);
    if (!has_both) continue;
    std::vector<int32_t> ids{model_.starts_with_last ? item.ids.back() : decoder_start_};
    ids.insert(ids.end(), item.ids.begin(), item.ids.end() - 1);
    shifted.add(example.id, ids);
  }
  Value state = texts.state();
  if (model_.first().token_types > 1) state["type_ids"] = at::tensor(types);
  if (has_both) state["target"] = shifted.state();
  Value& last = has_both ? state["target"] : state;
  last["output_rows"] = at::tensor(rows);
  if (counts(examples).at(kLossTerm) > 0) last["gold"] = gold_of(examples);
  return state;
}

Value ClassificationTask::gold_of(std::span<const Example> examples) const {
  std::vector<int64_t> rows, ids;
  std::vector<float> values;
  for (int64_t row = 0; row < std::ssize(examples); ++row) {
    const Gold* gold = in_loss(examples[row], labels_.problem());
    if (gold == nullptr) continue;
    rows.push_back(row);
    if (labels_.problem() == Problem::kOneLabel) {
      ids.push_back(gold->ids[0]);
      continue;
    }
    const size_t first = values.size();
    values.resize(first + labels_.size(), static_cast<float>(gold->value));
    for (const int64_t id : gold->ids) {
      if (id < labels_.size()) values[first + id] = 1;
    }
  }
  return Value::Map{
      {"rows", at::tensor(rows)},
      {"labels", ids.empty() ? at::tensor(values).view({std::ssize(rows), -1}) : at::tensor(ids)}};
}

Inference ClassificationTask::infer(std::span<const Example> examples, Executor& executor) const {
  const Value state = executor.infer(collate(examples, std::nullopt));
  const std::vector<at::Tensor> rows = state.tensor("logits").unbind();
  return {Value::List(rows.begin(), rows.end()), state.at("loss").as<Value::Map>()};
}

std::unique_ptr<Scorer> ClassificationTask::scorer() const {
  return std::make_unique<ItemScorer>(labels_);
}

Json ClassificationTask::record(const Example& /*example*/, const Value& output) const {
  const std::span<const float> logits = logits_of(output);
  Json line{{"label", logits[0]}};
  if (labels_.problem() != Problem::kRegression) {
    Json names = Json::array();
    for (const int64_t id : chosen(logits, labels_.problem())) names.push_back(labels_.names()[id]);
    line["label"] = labels_.problem() == Problem::kOneLabel ? names[0] : names;
  }
  if (return_logits_) line["logits"] = std::vector(logits.begin(), logits.end());
  return line;
}

std::string ClassificationTask::origin(const Example& example) const {
  return item_of(example).origin;
}

}  // namespace quadriga::classification

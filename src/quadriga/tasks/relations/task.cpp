#include "quadriga/tasks/relations/task.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <cmath>
#include <format>

#include "quadriga/metrics/overlap.h"
#include "quadriga/tasks/forms/prediction.h"
#include "quadriga/tasks/relations/geometry.h"
#include "quadriga/tasks/relations/head.h"

namespace quadriga::relations {
namespace {

// A pair is linked if this is positive.
double log_odds(const Value& output, size_t pair) {
  const float* logits = output.tensor("logits").const_data_ptr<float>() + 2 * pair;
  return logits[1] - logits[0];
}

forms::PagePrediction predicted(const Example& example, const Value& output) {
  const LinkedPage& page = linked(example);
  forms::PagePrediction prediction{*page.page, example.id, page.page->entities};
  for (size_t i = 0; i < page.pairs.size(); ++i) {
    const double odds = log_odds(output, i);
    if (odds > 0) prediction.links.push_back({page.link(page.pairs[i]), 1 / (1 + std::exp(-odds))});
  }
  return prediction;
}

// Micro averages over pairs.
class LinkScorer final : public Scorer {
 public:
  void add(const Example& example, const Value& output) override {
    const LinkedPage& page = linked(example);
    (page.page->has_links ? labelled_ : unlabelled_) = true;
    if (!page.page->has_links) return;
    other_links_ += page.other_links;
    for (size_t i = 0; i < page.pairs.size(); ++i) {
      const Pair& pair = page.pairs[i];
      const auto count = [&](bool chosen) -> Overlap {
        return {chosen ? 1 : 0, pair.is_linked ? 1 : 0, chosen && pair.is_linked ? 1 : 0};
      };
      model_ += count(log_odds(output, i) > 0);
      nearest_ += count(pair.nearer_heads == 0);
    }
  }

  Metrics metrics() const override {
    if (unlabelled_ && !labelled_) return {};
    return {{"precision", model_.precision()},
            {"recall", model_.recall()},
            {"f1", model_.f1()},
            {"links_number", static_cast<double>(model_.reference)},
            {"all_links_f1", with_other_links().f1()},
            {"all_links_number", static_cast<double>(with_other_links().reference)},
            {"nearest_f1", nearest_.f1()}};
  }

  std::vector<std::string> report() const override {
    if (!labelled_) return {};
    const auto row = [](const Overlap& counts, const char* name) {
      return std::format("{:11.4f}{:8.4f}{:8.4f}{:9}  {}", counts.precision(), counts.recall(),
                         counts.f1(), counts.reference, name);
    };
    std::vector<std::string> lines{"  precision  recall      F1  support", row(model_, "links")};
    if (other_links_ > 0)
      lines.push_back(row(with_other_links(), "with those of other types as missed"));
    lines.push_back(row(nearest_, "baseline: each tail to its nearest head"));
    return lines;
  }

 private:
  Overlap with_other_links() const {
    return {model_.output, model_.reference + other_links_, model_.shared};
  }

  Overlap model_, nearest_;
  int64_t other_links_ = 0;
  bool labelled_ = false, unlabelled_ = false;
};

}  // namespace

Terms RelationTask::counts(std::span<const Example> examples) const {
  size_t count = 0;
  for (const Example& example : examples) {
    if (linked(example).page->has_links) count += linked(example).pairs.size();
  }
  return {{kPairTerm, static_cast<double>(count)}};
}

Value RelationTask::collate(std::span<const Example> examples,
                            std::optional<uint32_t> step_key) const {
  forms::WindowBatch batch(architecture().first(), step_key);
  std::vector<int64_t> labels, heads, tails, scored, is_linked;
  std::vector<float> geometry;
  for (const Example& example : examples) {
    const LinkedPage& page = linked(example);
    if (page.pairs.empty()) continue;
    for (const Pair& pair : page.pairs) {
      if (page.page->has_links) {
        scored.push_back(std::ssize(heads));
        is_linked.push_back(pair.is_linked ? 1 : 0);
      }
      heads.push_back(batch.outputs() + pair.head);
      tails.push_back(batch.outputs() + pair.tail);
      if (settings_.geometry) add_features(page, pair, geometry);
    }
    for (const Candidate& candidate : page.candidates) labels.push_back(candidate.label);
    batch.add(example.id, page.windows, page.view, page.rows);
  }
  Value state = std::move(batch).state();
  if (heads.empty()) return state;
  Value& pairs = state["pairs"] = Value::Map{
      {"labels", at::tensor(labels)}, {"heads", at::tensor(heads)}, {"tails", at::tensor(tails)}};
  if (settings_.geometry) pairs["geometry"] = at::tensor(geometry).view({-1, kPairFeatures});
  if (scored.empty()) return state;
  pairs["scored"] = at::tensor(scored);
  pairs["linked"] = at::tensor(is_linked);
  return state;
}

Inference RelationTask::infer(std::span<const Example> examples, Executor& executor) const {
  const Value state = executor.infer(collate(examples, std::nullopt));
  const at::Tensor logits = state.contains("logits") ? state.tensor("logits") : at::empty({0, 2});
  Value::List outputs;
  int64_t first = 0;
  for (const Example& example : examples) {
    const int64_t pairs = std::ssize(linked(example).pairs);
    outputs.emplace_back()["logits"] = logits.narrow(0, first, pairs);
    first += pairs;
  }
  return {outputs, state.at("loss").as<Value::Map>()};
}

std::unique_ptr<Scorer> RelationTask::scorer() const { return std::make_unique<LinkScorer>(); }

Json RelationTask::record(const Example& example, const Value& output) const {
  const forms::PagePrediction prediction = predicted(example, output);
  const auto ends = [&](const FormLink& link) -> Json {
    return {{"head", prediction.entities[link.head].id},
            {"tail", prediction.entities[link.tail].id}};
  };
  Json line = prediction.record();
  Json& relations = line["relations"] = Json::array();
  for (const auto& [link, probability] : prediction.links) {
    relations.emplace_back(ends(link))
        .update({{"head_text", prediction.entities[link.head].text},
                 {"tail_text", prediction.entities[link.tail].text},
                 {"probability", probability}});
  }
  if (!settings_.return_logits) return line;
  Json& pairs = line["pairs"] = Json::array();
  const float* logits = output.tensor("logits").const_data_ptr<float>();
  for (const Pair& pair : linked(example).pairs) {
    pairs.emplace_back(ends(linked(example).link(pair)))["logits"] = {logits[0], logits[1]};
    logits += 2;
  }
  return line;
}

std::optional<Attachment> RelationTask::attachment(const Example& example,
                                                   const Value& output) const {
  return predicted(example, output).drawing();
}

}  // namespace quadriga::relations

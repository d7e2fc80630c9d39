#include "quadriga/tasks/tagging/scorer.h"

#include <iomanip>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/tag_scores.h"
#include "quadriga/tasks/tagging/examples.h"

namespace quadriga::tagging {
namespace {

void put(Metrics& metrics, const std::string& prefix, const Score& score) {
  metrics[prefix + "precision"] = score.precision;
  metrics[prefix + "recall"] = score.recall;
  metrics[prefix + "f1"] = score.f1;
}

std::string row(const std::string& type, const Score& score) {
  return cat(std::setw(11), fixed(score.precision, 4), std::setw(8), fixed(score.recall, 4),
             std::setw(8), fixed(score.f1, 4), std::setw(9), score.support, "  ", type);
}

class SpanScorer final : public Scorer {
 public:
  SpanScorer(const Labels& labels, bool crf, bool overall_names)
      : labels_(labels),
        crf_(crf),
        overall_names_(overall_names),
        scores_(labels.scheme()),
        without_crf_(labels.scheme()) {}

  void add(const Example& example, const Value& output) override {
    const std::vector<std::string>& gold = encoded(example).sentence.tags;
    ++examples_;
    if (gold.empty()) return;
    ++labelled_;
    scores_.add(gold, tag_names(output.tensor("tags"), labels_));
    if (crf_) without_crf_.add(gold, tag_names(output.tensor("tags_without_crf"), labels_));
  }

  Metrics metrics() const override {
    Metrics all;
    if (examples_ > 0 && labelled_ == 0) return all;
    for (const auto& [type, score] : by_type()) {
      put(all, type + "_", score);
      all[type + "_number"] = static_cast<double>(score.support);
    }
    for (const char* prefix : {"", overall_names_ ? "overall_" : ""}) {
      put(all, prefix, scores_.overall());
      all[cat(prefix, "accuracy")] = scores_.accuracy();
    }
    if (crf_) all["f1_without_crf"] = without_crf_.overall().f1;
    return all;
  }

  std::vector<std::string> report() const override {
    if (labelled_ == 0) return {};
    std::vector<std::string> lines{"  precision  recall      F1  support"};
    for (const auto& [type, score] : scores_.by_type()) lines.push_back(row(type, score));
    lines.push_back(row("overall", scores_.overall()));
    if (crf_) {
      lines.push_back(cat("F1 without the CRF: ", fixed(without_crf_.overall().f1, 4),
                          ". That is what transformers gets, since it ignores crf.safetensors."));
    }
    return lines;
  }

 private:
  // With every type that the model knows, seen or not.
  std::map<std::string, Score> by_type() const {
    TagScores known(labels_.scheme());
    known.add(labels_.names(), labels_.names());
    std::map<std::string, Score> scores = scores_.by_type();
    for (const auto& entry : known.by_type()) scores.try_emplace(entry.first);
    return scores;
  }

  const Labels& labels_;
  bool crf_;
  bool overall_names_;
  TagScores scores_;
  TagScores without_crf_;
  int64_t examples_ = 0;
  int64_t labelled_ = 0;
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(const Labels& labels, bool crf, bool overall_names) {
  return std::make_unique<SpanScorer>(labels, crf, overall_names);
}

std::vector<std::string> tag_names(const at::Tensor& ids, const Labels& labels) {
  std::vector<std::string> names;
  for (const int64_t id : std::span(ids.const_data_ptr<int64_t>(), ids.numel())) {
    names.push_back(labels.names()[id]);
  }
  return names;
}

}  // namespace quadriga::tagging

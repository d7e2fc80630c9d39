#pragma once

#include "quadriga/nn/viterbi.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/tagging/labels.h"

namespace quadriga::tagging {

inline const std::string kCrfFile = "crf.safetensors";

class TaggingTask final : public Task {
 public:
  struct Settings {
    bool crf = false;
    bool return_logits = false;
    bool overall_names = false;
    Json config_changes;  // for the export
  };

  TaggingTask(Pretrained pretrained, Labels labels, Settings settings);

  const Tokenizer& tokenizer() const { return pretrained_.tokenizer(); }
  const Labels& labels() const { return labels_; }

  Terms counts(std::span<const Example> examples) const override;
  Value collate(std::span<const Example> examples, std::optional<uint32_t> step_key) const override;
  Value::List outputs(std::span<const Example> examples, const Value& state) const override;
  std::unique_ptr<Scorer> scorer() const override;
  Json record(const Example& example, const Value& output) const override;
  std::string origin(const Example& example) const override;
  void save(const Model& model, const fs::path& folder) const override;
  std::vector<std::string> saved_files() const override;

 private:
  Pretrained pretrained_;
  Labels labels_;
  Settings settings_;
  ChainScores legal_;  // 0 for a move that the scheme allows
};

}  // namespace quadriga::tagging

#pragma once

#include "quadriga/nn/viterbi.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/tagging/labels.h"

namespace quadriga::tagging {

inline const std::string kCrfFile = "crf.safetensors";

class TaggingTask final : public PretrainedTask {
 public:
  struct Settings {
    bool crf = false;
    bool return_logits = false;
    bool overall_names = false;
  };

  TaggingTask(std::shared_ptr<const Pretrained> pretrained, Labels labels, Settings settings);

  const Labels& labels() const { return labels_; }

  Terms counts(std::span<const Example> examples) const override;
  Value collate(std::span<const Example> examples, std::optional<uint32_t> step_key) const override;
  Inference infer(std::span<const Example> examples, Executor& executor) const override;
  std::unique_ptr<Scorer> scorer() const override;
  Json record(const Example& example, const Value& output) const override;
  std::optional<Attachment> attachment(const Example& example, const Value& output) const override;
  std::string origin(const Example& example) const override;

 private:
  Labels labels_;
  Settings settings_;
  ChainScores legal_;  // 0 for a move that the scheme allows
};

}  // namespace quadriga::tagging

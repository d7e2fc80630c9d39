#pragma once

#include "quadriga/tasks/classification/labels.h"
#include "quadriga/tasks/pretrained.h"

namespace quadriga::classification {

class ClassificationTask final : public PretrainedTask {
 public:
  ClassificationTask(const std::shared_ptr<const Pretrained>& pretrained, Labels labels,
                     bool return_logits);

  Terms counts(std::span<const Example> examples) const override;
  Value collate(std::span<const Example> examples, std::optional<uint32_t> step_key) const override;
  Inference infer(std::span<const Example> examples, Executor& executor) const override;
  std::unique_ptr<Scorer> scorer() const override;
  Json record(const Example& example, const Value& output) const override;
  std::string origin(const Example& example) const override;

 private:
  Value gold_of(std::span<const Example> examples) const;

  const Architecture& model_;
  int32_t decoder_start_;
  Labels labels_;
  bool return_logits_;
};

}  // namespace quadriga::classification

#pragma once

#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/relations/examples.h"

namespace quadriga::relations {

// Which of a page's labelled entities are linked. An output has the "logits" of the page's pairs.
class RelationTask final : public PretrainedTask {
 public:
  struct Settings {
    bool geometry = false;
    bool return_logits = false;
  };

  RelationTask(std::shared_ptr<const Pretrained> pretrained, Settings settings)
      : PretrainedTask(std::move(pretrained)), settings_(settings) {}

  Terms counts(std::span<const Example> examples) const override;
  Value collate(std::span<const Example> examples, std::optional<uint32_t> step_key) const override;
  Inference infer(std::span<const Example> examples, Executor& executor) const override;
  std::unique_ptr<Scorer> scorer() const override;
  Json record(const Example& example, const Value& output) const override;
  std::optional<Attachment> attachment(const Example& example, const Value& output) const override;
  std::string origin(const Example& example) const override { return linked(example).page->origin; }

 private:
  Settings settings_;
};

}  // namespace quadriga::relations

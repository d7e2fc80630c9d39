#pragma once

#include "quadriga/nn/search/search.h"
#include "quadriga/tasks/language/scorer.h"
#include "quadriga/tasks/pretrained.h"

// The tasks in which a model writes text: translation, summarisation and causal language modelling.
namespace quadriga::language {

// What an Example holds.
struct Text {
  std::vector<int32_t> source;      // the encoder's input, if there is one
  std::vector<int32_t> inputs;      // the decoder's; none if nothing is scored
  std::vector<int32_t> lengths;     // of the documents in `inputs`, if they are several
  std::vector<int32_t> targets;     // what each of the last so many inputs is to predict
  std::vector<int32_t> predictors;  // the places of those inputs, if they are others than the last
  std::optional<Prompt> prompt;     // if it is generated from
  bool prompt_lost_space = false;   // its last, which the output's first token is to carry
  std::optional<std::string> reference;
  std::string origin;
};

inline const Text& text_of(const Example& example) { return example.data.object<Text>(); }

class LanguageTask final : public PretrainedTask {
 public:
  struct Settings {
    SearchSettings search;
    TextMetrics metrics;
    bool returns_log_probabilities = false;
    int64_t seed = 0;
  };

  LanguageTask(std::shared_ptr<const Pretrained> pretrained, Settings settings)
      : PretrainedTask(std::move(pretrained)), settings_(std::move(settings)) {}

  Terms counts(std::span<const Example> examples) const override;
  Value collate(std::span<const Example> examples, std::optional<uint32_t> step_key) const override;
  Inference infer(std::span<const Example> examples, Executor& executor) const override;
  std::unique_ptr<Scorer> scorer() const override { return make_scorer(settings_.metrics); }
  Json record(const Example& example, const Value& output) const override;
  std::string origin(const Example& example) const override { return text_of(example).origin; }

 private:
  void write_texts(std::span<const Example> examples, Executor& executor,
                   Value::List& outputs) const;

  Settings settings_;
};

}  // namespace quadriga::language

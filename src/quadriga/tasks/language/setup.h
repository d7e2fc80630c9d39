#pragma once

#include "quadriga/tasks/language/generation_options.h"
#include "quadriga/tasks/language/task.h"
#include "quadriga/tasks/row_file.h"

namespace quadriga::language {

// Makes Examples of Texts. It is small, and each encoder keeps a copy.
struct ExampleMaker {
  std::shared_ptr<const Pretrained> pretrained;
  SearchSettings search;
  double cache_share = 0;  // of a token in the cache, against one in training

  // Generation goes on from `ids`, as far as the settings and the model's positions let it.
  Prompt prompt(std::vector<int32_t> ids, std::vector<int32_t> source = {}) const;
  Example example(Text text, int64_t tokens) const;
};

// What the builders of both kinds do on the way from files to a Job.
class Setup {
 public:
  Setup(const TaskInputs& inputs, const GenerationOptions& options);

  Pretrained& pretrained() { return *pretrained_; }
  Job& job() { return job_; }
  std::vector<RowFile>& files() { return files_; }

  // The model's generation settings. Changes are exported too, and come before the calls below.
  Json& stored_settings() { return stored_; }
  // A token that the model's settings or config name, under a key such as "eos_token_id".
  std::optional<int32_t> token(const std::string& key) const;
  int32_t end_token() const;
  // Generation is to stop at this token too.
  void stop_at(int32_t id);
  // Those at which it does, and the end token.
  std::vector<int32_t> stop_tokens() const;

  // `by_default` is for validation.
  bool generates(Stage stage, bool by_default) const;
  // With the settings for generation, if any stage generates.
  ExampleMaker maker(bool generates_by_default);

  // `remembered` is how the model's input is prepared, and part of the run's identity.
  Job finish(const std::string& peft_task, const Json& remembered, TextMetrics metrics) &&;

 private:
  const TaskInputs& inputs_;
  const GenerationOptions& options_;
  std::shared_ptr<Pretrained> pretrained_;
  std::vector<RowFile> files_;
  fs::path stored_file_;
  Json stored_;
  SearchSettings search_;
  Job job_;
};

}  // namespace quadriga::language

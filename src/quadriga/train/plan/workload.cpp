#include "quadriga/train/plan/workload.h"

#include <algorithm>

#include "quadriga/data/pieces.h"
#include "quadriga/data/steps.h"

namespace quadriga {
namespace {

// It bounds the time that planning takes.
constexpr int64_t kMostExamples = 50'000;

struct Survey {
  Example longest;
  double tokens = 0;
  double examples = 0;
};

Survey survey_of(const ExampleSource& source) {
  Survey survey;
  const ExampleSource::Cursor cursor = source.open(std::nullopt);
  while (std::optional<Example> example = cursor()) {
    survey.tokens += static_cast<double>(example->tokens);
    ++survey.examples;
    if (example->tokens >= survey.longest.tokens) survey.longest = std::move(*example);
  }
  return survey;
}

// The sample, over and over until it is as long as the source, or as is worth looking at.
ExampleSource::Cursor stand_in_for(const ExampleSource& source) {
  return [&sample = source.sample(), cursor = ExampleSource::Cursor(),
          left = std::min(source.size().value_or(kMostExamples), kMostExamples)]() mutable {
    std::optional<Example> example;
    if (left-- <= 0) return example;
    if (cursor) example = cursor();
    return example ? example : (cursor = sample.open(std::nullopt))();
  };
}

}  // namespace

Workload::Workload(const Job& job, const BatchOptions& batch, int64_t global_batch_size)
    : job_(job) {
  for (const ExampleSource* source : {job.validation.get(), job.test.get()}) {
    if (source == nullptr) continue;
    const Survey survey = survey_of(source->sample());
    evaluated_tokens_ += survey.tokens / std::max(survey.examples, 1.0) *
                         static_cast<double>(source->size().value_or(kMostExamples));
  }
  if (!job.train) return;

  const ExampleSource& sample = job.train->sample();
  const int64_t steps = batch.total_steps(global_batch_size, job.train->size()).value_or(INT64_MAX);
  evaluated_tokens_ /= static_cast<double>(steps);
  StepReader reader(sample, global_batch_size, batch.data_seed.value_or(batch.seed));
  while (std::ssize(steps_) < steps && examples_ < kMostExamples) {
    const std::vector<Example>& step = steps_.emplace_back(reader.next());
    tokens_ += static_cast<double>(total_tokens(step));
    examples_ += static_cast<double>(step.size());
  }
  tokens_ /= static_cast<double>(steps_.size());
  examples_ /= static_cast<double>(steps_.size());
  if (&sample == job.train.get() && std::ssize(steps_) == steps) return;
  steps_.push_back(std::ranges::max(steps_, {}, total_tokens));
  steps_.back().front() = survey_of(sample).longest;
}

const Heaviest& Workload::heaviest(int workers, int64_t piece_tokens, const Layout& layout) const {
  // With one piece in flight, the rest of a layout does not decide which is heaviest.
  const Layout order = layout.in_flight > 1 ? layout : Layout();
  const auto [entry, is_new] = known_.try_emplace(
      {workers, piece_tokens, order.in_flight, order.recomputes, order.stages_of_blocks});
  if (is_new) entry->second = heaviest_in_training(job_, steps_, workers, piece_tokens, order);
  return entry->second;
}

Steps Workload::heaviest_to_evaluate(int workers, int64_t piece_tokens) const {
  Steps rounds;
  for (const ExampleSource* source : {job_.validation.get(), job_.test.get()}) {
    if (source == nullptr) continue;
    const ExampleSource::Cursor cursor = stand_in_for(*source);
    do {
      rounds.push_back(read_round(cursor, workers, piece_tokens));
    } while (!rounds.back().empty());
  }
  return heaviest_in_evaluation(rounds, workers, piece_tokens);
}

}  // namespace quadriga

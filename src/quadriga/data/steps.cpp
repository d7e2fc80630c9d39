#include "quadriga/data/steps.h"

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"

namespace quadriga {

StepReader::StepReader(const ExampleSource& source, int64_t global_batch_size, int64_t seed,
                       DataPosition start)
    : source_(source), global_batch_size_(global_batch_size), seed_(seed), position_(start) {}

void StepReader::open_pass() {
  cursor_ = source_.open(random::key(seed_, "shuffle", position_.epoch));
  ahead_ = cursor_();
  for (int64_t skipped = 0; ahead_ && skipped < position_.examples; ++skipped) ahead_ = cursor_();
  if (!ahead_) {
    throw UserError("the training data has no examples left to read",
                    "Give data that holds at least one example, and the same on every pass.");
  }
}

std::vector<Example> StepReader::next() {
  if (!ahead_) open_pass();
  std::vector<Example> step;
  while (ahead_ && std::ssize(step) < global_batch_size_) {
    step.push_back(std::move(*ahead_));
    ahead_ = cursor_();
  }
  position_.examples += std::ssize(step);
  if (!ahead_) position_ = {position_.epoch + 1, 0};
  return step;
}

}  // namespace quadriga

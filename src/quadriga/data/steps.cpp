#include "quadriga/data/steps.h"

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"
#include "quadriga/base/strings.h"

namespace quadriga {

void DataPosition::advance(const Example& example) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  ++examples;
  hash = hash * kOdd + example.hash;
}

StepReader::StepReader(const ExampleSource& source, int64_t global_batch_size, int64_t seed,
                       DataPosition start)
    : source_(source), global_batch_size_(global_batch_size), seed_(seed), position_(start) {}

void StepReader::open_pass() {
  cursor_ = source_.open_epoch(position_.epoch, random::key(seed_, "shuffle", position_.epoch));
  DataPosition replayed;
  for (ahead_ = cursor_(); ahead_ && replayed.examples < position_.examples; ahead_ = cursor_()) {
    replayed.advance(*ahead_);
  }
  if (replayed.hash != position_.hash) {
    throw UserError(
        cat("the stream is not the one that the checkpoint was trained on: its first ",
            counted(position_.examples, "example"), " differ"),
        "Send the same rows in the same order. Or give --resume_from_checkpoint an earlier "
        "checkpoint, or false to start again.");
  }
  if (!ahead_) {
    throw UserError("the training data has no examples left to read",
                    "Give data that holds at least one example, and the same on every pass.");
  }
}

std::vector<Example> StepReader::next() {
  if (!ahead_) open_pass();
  std::vector<Example> step;
  while (ahead_ && std::ssize(step) < global_batch_size_) {
    position_.advance(*ahead_);
    step.push_back(std::move(*ahead_));
    ahead_ = cursor_();
  }
  if (!ahead_) position_ = {position_.epoch + 1};
  return step;
}

}  // namespace quadriga

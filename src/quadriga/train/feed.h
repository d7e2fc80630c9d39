#pragma once

#include <exception>

#include "quadriga/data/steps.h"
#include "quadriga/train/engine.h"

namespace quadriga {

// A step, with this worker's pieces of it on their way to its device.
struct Step {
  int64_t number = 0;  // from 0
  std::vector<Example> examples;
  DataPosition end;  // of the data, once it is done
  std::vector<Value> pieces;
  Terms counts;
  // Of any worker's piece of several examples: its tokens, or in chunks its examples.
  int64_t largest_divisible = 0;
};

// Lets the executor foresee this worker's pieces of the first steps, of `steps` in all.
void show_ahead(const Engine& engine, StepReader reader, std::optional<int64_t> steps);

// Gets each step ready while the device is busy with the one before.
class Feed {
 public:
  Feed(const Engine& engine, StepReader reader, int64_t seed, int64_t first_step);

  // A fault in the data, or a stop while waiting for it, is kept until the step is taken.
  void prepare_next();
  bool has_fault() const { return fault_ != nullptr; }
  Step take();

  // Cuts `step`, and all later ones, into smaller pieces. Says what they now are; nothing if
  // they cannot be smaller.
  std::optional<std::string> cut_finer(Step& step);

 private:
  void cut(Step& step) const;

  const Engine& engine_;
  StepReader reader_;
  int64_t seed_;
  int64_t next_number_;
  int64_t piece_tokens_;
  std::optional<Chunking> chunks_;
  std::optional<Step> next_;
  std::exception_ptr fault_;
};

}  // namespace quadriga

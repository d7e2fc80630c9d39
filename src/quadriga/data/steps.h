#pragma once

#include <vector>

#include "quadriga/data/example.h"

namespace quadriga {

// How far a run has read its data. This is all that resuming needs.
struct DataPosition {
  int64_t epoch = 0;     // passes completed
  int64_t examples = 0;  // read in the current pass
  uint64_t hash = 0;     // of those, in their order

  void advance(const Example& example);
};

// The examples of each step. They depend on the data, the seed and the global batch size, and on
// nothing about the devices. The last step of a pass is short and does not run into the next.
class StepReader {
 public:
  StepReader(const ExampleSource& source, int64_t global_batch_size, int64_t seed,
             DataPosition start = {});

  // The first call reads up to `start` again. Other examples than before are a UserError.
  std::vector<Example> next();

  // After the last step of a pass this is already the start of the next.
  DataPosition position() const { return position_; }

 private:
  void open_pass();

  const ExampleSource& source_;
  int64_t global_batch_size_;
  int64_t seed_;
  DataPosition position_;
  ExampleSource::Cursor cursor_;
  std::optional<Example> ahead_;  // reading one ahead finds the end of a pass without a length
};

}  // namespace quadriga

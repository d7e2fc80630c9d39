#pragma once

#include "quadriga/data/example.h"
#include "quadriga/device/communicator.h"

namespace quadriga {

// A user's source, with its first examples read as the sample. None is lost from a source that can
// be read only once.
class SampledSource final : public ExampleSource {
 public:
  static constexpr int64_t kUsualSample = 256;

  // `source` outlives this. One without examples is a UserError.
  explicit SampledSource(const ExampleSource& source, int64_t most = kUsualSample);

  std::optional<int64_t> size() const override { return source_.size(); }
  bool repeats() const override { return source_.repeats(); }
  Cursor open(std::optional<uint32_t> shuffle_key) const override;
  Cursor open_epoch(int64_t epoch, uint32_t shuffle_key) const override;
  const ExampleSource& sample() const override { return sample_; }

 private:
  const ExampleSource& source_;
  ExampleList sample_;
  mutable Cursor rest_;  // of a source that does not repeat
};

// One worker's view of a source that only the first reads. So all see the same examples, though a
// user's source be random, or unsafe on threads. Every worker makes the same calls.
class SharedSource final : public ExampleSource {
 public:
  SharedSource(const ExampleSource& source, Communicator& workers)
      : source_(source), workers_(workers) {}

  std::optional<int64_t> size() const override { return source_.size(); }
  bool repeats() const override { return source_.repeats(); }
  Cursor open(std::optional<uint32_t> shuffle_key) const override;
  Cursor open_epoch(int64_t epoch, uint32_t shuffle_key) const override;
  const ExampleSource& sample() const override { return source_.sample(); }

 private:
  Cursor share(std::function<Cursor()> open_own) const;

  const ExampleSource& source_;
  Communicator& workers_;
};

std::vector<Example> read_all(const ExampleSource& source);

}  // namespace quadriga

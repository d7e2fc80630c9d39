#pragma once

#include "quadriga/tables/beam.h"
#include "quadriga/tasks/table_qa/stored.h"

namespace quadriga::table_qa {

// Its examples hold Items.
class TableTask final : public Task {
 public:
  // A record lists the `listed` likeliest programs.
  TableTask(StoredParser parser, int64_t beam_size, int64_t listed)
      : parser_(std::move(parser)), beam_size_(beam_size), listed_(listed) {}

  Terms counts(std::span<const Example> examples) const override;
  Value collate(std::span<const Example> examples, std::optional<uint32_t> step_key) const override;
  Inference infer(std::span<const Example> examples, Executor& executor) const override;
  std::unique_ptr<Scorer> scorer() const override;
  Json record(const Example& example, const Value& output) const override;
  std::string origin(const Example& example) const override;

  void start(const std::string& name, const at::Tensor& tensor) const override {
    parser_.start(name, tensor);
  }
  Identity start_identity() const override;
  void save(const LazyTensors& weights, const fs::path& folder) const override {
    parser_.save(weights, folder);
  }
  std::vector<std::string> saved_files() const override { return StoredParser::file_names(); }

 private:
  // `source` is the encoder's, for these examples.
  std::vector<tables::Beam> search(std::span<const Example> examples, const Value& source,
                                   Executor& executor) const;

  StoredParser parser_;
  int64_t beam_size_, listed_;
};

}  // namespace quadriga::table_qa

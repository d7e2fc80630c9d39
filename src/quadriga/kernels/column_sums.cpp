#include "quadriga/kernels/column_sums.h"

#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

// Enough blocks to fill a GPU, with sums that stay small beside the rows.
constexpr int64_t kMostGpuChunks = 1024;
constexpr int64_t kFewestGpuRows = 4;

}  // namespace

ColumnSums::ColumnSums(const at::Tensor& rows, std::initializer_list<Parameter*> parameters) {
  bool is_wanted = false;
  for (Parameter* parameter : parameters) {
    trained_.push_back(parameter != nullptr && parameter->trained() ? parameter : nullptr);
    is_wanted |= trained_.back() != nullptr;
  }
  const bool on_cpu = acts_as(rows) == c10::kCPU;
  chunk_rows_ = on_cpu ? cpu::kChunkRows : kFewestGpuRows;
  if (!on_cpu && is_wanted)
    chunk_rows_ = std::max(chunk_rows_, ceil_div(rows.size(0), kMostGpuChunks));
  chunks_ = ceil_div(rows.size(0), chunk_rows_);
  if (!is_wanted) return;
  sums_ = rows.new_empty({chunks_, std::ssize(trained_), rows.size(1)}, at::kFloat);
  if (on_cpu) sums_.zero_();
}

job::ChunkSums ColumnSums::for_job() const { return {chunk_rows_, data(sums_)}; }

void ColumnSums::add_to_gradients() const {
  if (!sums_.defined()) return;
  const int64_t parts = sums_.size(1);
  if (acts_as(sums_) == c10::kCPU) {
    const at::Tensor totals = sums_.sum(0);
    for (int64_t part = 0; part < parts; ++part) {
      if (trained_[part] != nullptr) trained_[part]->add_gradient(totals.select(0, part));
    }
    return;
  }
  job::AddChunks job{chunks_, parts, sums_.size(2), data(sums_), {}, {}};
  for (int64_t part = 0; part < parts; ++part) {
    if (trained_[part] == nullptr) continue;
    job.gradients[part] = data(trained_[part]->gradient());
    job.accumulates[part] = trained_[part]->begin_gradient();
  }
  constexpr int kSide = job::AddChunks::kSide;
  gpu::launch(sums_.device(),
              {.file = "column_sums",
               .function = "add_chunks",
               .constants = {kSide},
               .threads = kSide * kSide,
               .blocks = {ceil_div(job.width, kSide), parts},
               .shared_bytes = 4 * kSide * kSide},
              &job);
}

}  // namespace quadriga

#include <cmath>

#include "quadriga/kernels/attention.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {
namespace {

// Queries are taken this many at a time, so that their scores stay in cache.
constexpr int64_t kQueryBlock = 132;

void multiply(const Product& product) { product.run_on_this_thread<kIsa>(); }

// row = softmax(row x scale)
void softmax(float* row, int64_t length, float scale) {
  Vec most(-INFINITY);
  each_vector(length, [&](Lanes lanes) {
    most = at::vec::clamp_min(most, lanes.fill(lanes.load(row), -INFINITY));
  });
  const Vec peak(largest(most));
  Vec total(0.F);
  each_vector(length, [&](Lanes lanes) {
    const Vec weight = lanes.fill(((lanes.load(row) - peak) * Vec(scale)).exp_u20(), 0);
    lanes.store(row, weight);
    total += weight;
  });
  const Vec share(1 / sum(total));
  each_vector(length, [&](Lanes lanes) { lanes.store(row, lanes.load(row) * share); });
}

// One head of one sequence.
class Head {
 public:
  Head(const Attention& job, int64_t sequence, int64_t head)
      : job_(job),
        head_(head),
        first_(job.offsets[sequence]),
        length_(job.offsets[sequence + 1] - first_),
        size_(job.head_size),
        width_(job.heads * size_),
        scale_(1 / sqrtf(static_cast<float>(size_))),
        stride_(ceil_div(length_, kLanes) * kLanes),
        weights_(scratch(Scratch::kKernel, 2 * kQueryBlock * stride_)),
        slopes_(weights_ + kQueryBlock * stride_) {}

  void run() const {
    for (int64_t query = 0; query < length_; query += kQueryBlock) {
      const int64_t count = length_ - query < kQueryBlock ? length_ - query : kQueryBlock;
      multiply(
          {count, length_, size_, input(kQueries, query), input(kKeys).t(), weights_, stride_});
      if (job_.dy == nullptr) {
        forward(query, count);
      } else {
        backward(query, count);
      }
    }
  }

 private:
  enum Part : uint8_t { kQueries, kKeys, kValues };

  int64_t in_qkv(Part part, int64_t row) const {
    return ((first_ + row) * 3 + part) * width_ + head_ * size_;
  }
  int64_t in_output(int64_t row) const { return (first_ + row) * width_ + head_ * size_; }
  Matrix input(Part part, int64_t row = 0) const {
    return {job_.qkv + in_qkv(part, row), 3 * width_};
  }

  void forward(int64_t query, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      float* const row = weights_ + i * stride_;
      softmax(row, length_, scale_);
      const RowDropout drop(job_.mask, first_ + query + i, head_);
      each_vector(length_, [&](Lanes lanes) { lanes.store(row, drop(lanes, lanes.load(row))); });
    }
    multiply({count, size_, length_, Matrix{weights_, stride_}, input(kValues),
              job_.result + in_output(query), width_});
  }

  // With p the weights before dropout and dp their gradient, that of the scores is
  // p x (dp - sum(p x dp)) x scale.
  void backward(int64_t query, int64_t count) const {
    const Matrix dy{job_.dy + in_output(query), width_};
    multiply({count, length_, size_, dy, input(kValues).t(), slopes_, stride_});
    for (int64_t i = 0; i < count; ++i) {
      float* const row = weights_ + i * stride_;
      float* const slope = slopes_ + i * stride_;
      softmax(row, length_, scale_);
      const RowDropout drop(job_.mask, first_ + query + i, head_);
      Vec total(0.F);
      each_vector(length_, [&](Lanes lanes) {
        total = fmadd(drop(lanes, lanes.load(row)), lanes.load(slope), total);
      });
      const Vec mean(sum(total));
      each_vector(length_, [&](Lanes lanes) {
        const Vec weight = lanes.load(row);
        const Vec dropped = drop(lanes, weight);
        lanes.store(slope, (dropped * lanes.load(slope) - weight * mean) * Vec(scale_));
        lanes.store(row, dropped);
      });
    }
    const Matrix weights{weights_, stride_};
    const Matrix dscores{slopes_, stride_};
    const int64_t stride = 3 * width_;
    const bool add = query > 0;
    float* const dqkv = job_.result;
    multiply(
        {count, size_, length_, dscores, input(kKeys), dqkv + in_qkv(kQueries, query), stride});
    multiply({length_, size_, count, dscores.t(), input(kQueries, query), dqkv + in_qkv(kKeys, 0),
              stride, add});
    multiply({length_, size_, count, weights.t(), dy, dqkv + in_qkv(kValues, 0), stride, add});
  }

  const Attention& job_;
  int64_t head_, first_, length_, size_, width_;
  float scale_;
  int64_t stride_;
  float* weights_;  // [kQueryBlock, stride_]
  float* slopes_;   // the same, for gradients
};

}  // namespace

template <Isa>
void Attention::run() const {
  parallel(sequences * heads, [&](int64_t task) { Head(*this, task / heads, task % heads).run(); });
}
template void Attention::run<kIsa>() const;

}  // namespace quadriga::cpu

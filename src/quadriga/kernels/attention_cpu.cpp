#include <cstring>

#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::job {
namespace {

// Queries are taken this many at a time, so that their scores stay in cache. A causal block skips
// the keys after its last query, and a smaller one skips more.
constexpr int64_t kQueryBlock = 132;
constexpr int64_t kCausalQueryBlock = 48;

void multiply(const Product& product) { product.run_on_this_thread<kIsa>(); }

// One head of one sequence.
class Head {
 public:
  Head(const Attention& job, int64_t sequence, int64_t head)
      : job_(job),
        sequence_(sequence),
        head_(head),
        first_(job.query_offsets[sequence]),
        queries_(job.query_offsets[sequence + 1] - first_),
        keys_(job.key_offsets[sequence + 1] - job.key_offsets[sequence]),
        size_(job.form.head_size),
        key_at_(job.key_offsets[sequence] * job.key_stride +
                head / (job.form.heads / job.form.key_heads) * size_),
        value_at_(key_at_ + job.form.key_heads * size_),
        scale_(static_cast<float>(job.form.scale)),
        stride_(ceil_div(keys_, kLanes) * kLanes),
        weights_(scratch(Scratch::kKernel, 2 * kQueryBlock * stride_)),
        slopes_(weights_ + kQueryBlock * stride_) {}

  void run() const {
    const int64_t most = job_.form.causal ? kCausalQueryBlock : kQueryBlock;
    for (int64_t query = 0; query < queries_; query += most) {
      const int64_t count = smaller(most, queries_ - query);
      const int64_t seen = job_.form.causal ? query + count : keys_;
      multiply({count, seen, size_, queries(query), keys().t(), weights_, stride_});
      if (job_.dy == nullptr) {
        forward(query, count, seen);
      } else {
        backward(query, count, seen);
      }
    }
  }

  void clear_key_gradients() const {
    for (int64_t key = 0; key < keys_; ++key) {
      for (const int64_t at : {key_at_, value_at_}) {
        std::memset(floats(job_.dkeys) + at + key * job_.key_stride, 0, size_ * sizeof(float));
      }
    }
  }

 private:
  int64_t query_at(int64_t row) const { return (first_ + row) * job_.query_stride + head_ * size_; }
  int64_t output_stride() const { return job_.form.heads * size_; }
  int64_t output_at(int64_t row) const { return (first_ + row) * output_stride() + head_ * size_; }
  // Of the bias that `query` gives to the first key.
  int64_t bias_at(int64_t query) const {
    return head_ * job_.distances + job_.distances / 2 - query;
  }
  Matrix queries(int64_t row) const {
    return {floats(job_.queries) + query_at(row), job_.query_stride};
  }
  Matrix keys() const { return {floats(job_.keys) + key_at_, job_.key_stride}; }
  Matrix values() const { return {floats(job_.keys) + value_at_, job_.key_stride}; }

  // From a query's products with the keys to its weights, before dropout.
  void weigh(float* row, int64_t query, int64_t seen) const {
    if (job_.distance_bias != nullptr) {
      const float* bias = job_.distance_bias + bias_at(query);
      each_vector(seen, [&](Lanes lanes) { lanes.add_to(row, lanes.load(bias) / Vec(scale_)); });
    }
    if (job_.pair_bias != nullptr) {
      const int64_t tokens = job_.query_offsets[job_.sequences];
      const float* bias = job_.pair_bias + (head_ * tokens + first_ + query) * job_.longest;
      each_vector(seen, [&](Lanes lanes) { lanes.add_to(row, lanes.load(bias) / Vec(scale_)); });
    }
    const int64_t end = job_.form.causal ? query + 1 : seen;
    const int64_t begin = job_.form.window > 0 ? end - smaller(end, job_.form.window) : 0;
    softmax(row + begin, end - begin, scale_);
    std::memset(row, 0, begin * sizeof(float));
    std::memset(row + end, 0, (seen - end) * sizeof(float));
  }

  void forward(int64_t query, int64_t count, int64_t seen) const {
    for (int64_t i = 0; i < count; ++i) {
      float* const row = weights_ + i * stride_;
      weigh(row, query + i, seen);
      if (job_.mask.keys == nullptr) continue;
      const RowDropout drop(job_.mask, first_ + query + i, head_);
      each_vector(seen, [&](Lanes lanes) { lanes.store(row, drop(lanes, lanes.load(row))); });
    }
    multiply({count, size_, seen, Matrix{weights_, stride_}, values(),
              floats(job_.y) + output_at(query), output_stride()});
  }

  // With p the weights before dropout and dp their gradient, that of the scores is
  // p x (dp - sum(p x dp)).
  void backward(int64_t query, int64_t count, int64_t seen) const {
    const Matrix dy{floats(job_.dy) + output_at(query), output_stride()};
    multiply({count, seen, size_, dy, values().t(), slopes_, stride_});
    for (int64_t i = 0; i < count; ++i) {
      float* const row = weights_ + i * stride_;
      float* const slope = slopes_ + i * stride_;
      float* const dbias =
          job_.dbias == nullptr
              ? nullptr
              : job_.dbias + sequence_ * job_.form.heads * job_.distances + bias_at(query + i);
      weigh(row, query + i, seen);
      const RowDropout drop(job_.mask, first_ + query + i, head_);
      Vec total(0.F);
      each_vector(seen, [&](Lanes lanes) {
        total = fmadd(drop(lanes, lanes.load(row)), lanes.load(slope), total);
      });
      const Vec mean(sum(total));
      each_vector(seen, [&](Lanes lanes) {
        const Vec weight = lanes.load(row);
        const Vec dropped = drop(lanes, weight);
        const Vec dscore = dropped * lanes.load(slope) - weight * mean;
        if (dbias != nullptr) lanes.add_to(dbias, dscore);
        lanes.store(slope, dscore * Vec(scale_));
        lanes.store(row, dropped);
      });
    }
    const Matrix weights{weights_, stride_};
    const Matrix dscores{slopes_, stride_};
    const int64_t stride = job_.key_stride;
    multiply({count, size_, seen, dscores, keys(), floats(job_.dqueries) + query_at(query),
              job_.query_stride});
    multiply({seen, size_, count, dscores.t(), queries(query), floats(job_.dkeys) + key_at_, stride,
              true});
    multiply({seen, size_, count, weights.t(), dy, floats(job_.dkeys) + value_at_, stride, true});
  }

  const Attention& job_;
  int64_t sequence_, head_, first_, queries_, keys_, size_, key_at_, value_at_;
  float scale_;
  int64_t stride_;
  float* weights_;  // [kQueryBlock, stride_]
  float* slopes_;   // the same, for gradients
};

}  // namespace

// In backward, the heads that add to one key's gradient are one task.
template <Isa>
void Attention::run() const {
  const int64_t group = dy == nullptr ? 1 : form.heads / form.key_heads;
  parallel(sequences * form.heads / group, [&](int64_t task) {
    for (int64_t at = task * group; at < (task + 1) * group; ++at) {
      const Head head(*this, at / form.heads, at % form.heads);
      if (dy != nullptr && at == task * group) head.clear_key_gradients();
      head.run();
    }
  });
}
template void Attention::run<kIsa>() const;

}  // namespace quadriga::job

#include "quadriga/kernels/common/elements.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::job {
namespace {

template <Activation Kind>
void run_as(const Activate& job) {
  const int64_t width = job.width;
  const int64_t inputs = job.gated ? 2 * width : width;
  parallel_rows(job.tokens, [&](int64_t chunk, int64_t token) {
    const RowDropout drop(job.mask, token);
    const bool gated = job.gated;
    const auto read = [x = floats(job.x) + token * inputs, bias = job.bias](Lanes lanes,
                                                                            int64_t half) {
      return bias == nullptr ? lanes.load(x + half)
                             : lanes.load(x + half) + lanes.load(bias + half);
    };
    if (job.dy == nullptr) {
      float* const y = floats(job.result) + token * width;
      each_vector(width, [=](Lanes lanes) {
        const Vec input = read(lanes, 0);
        const Vec value = input * Gate<Maths>::of<Kind>(input).value;
        lanes.store(y, drop(lanes, gated ? value * read(lanes, width) : value));
      });
      return;
    }
    const float* dy = floats(job.dy) + token * width;
    float* const dx = floats(job.result) + token * inputs;
    each_vector(width, [=](Lanes lanes) {
      const Vec input = read(lanes, 0);
      const auto open = Gate<Maths>::of<Kind>(input);
      const Vec gradient = drop(lanes, lanes.load(dy));
      const Vec dinput = gradient * fmadd(input, open.slope, open.value);
      lanes.store(dx, gated ? dinput * read(lanes, width) : dinput);
      if (gated) lanes.store(dx + width, gradient * input * open.value);
    });
    if (job.chunks.sums == nullptr) return;
    float* const bias_sum = job.chunks.sums + chunk * inputs;
    each_vector(inputs, [=](Lanes lanes) { lanes.add_to(bias_sum, lanes.load(dx)); });
  });
}

}  // namespace

template <Isa>
void Activate::run() const {
  switch (function) {
    case Activation::kGelu:
      return run_as<Activation::kGelu>(*this);
    case Activation::kGeluTanh:
      return run_as<Activation::kGeluTanh>(*this);
    case Activation::kRelu:
      return run_as<Activation::kRelu>(*this);
    case Activation::kSilu:
      return run_as<Activation::kSilu>(*this);
  }
}
template void Activate::run<kIsa>() const;

}  // namespace quadriga::job

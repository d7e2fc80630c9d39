// Times the three matrix products of a linear layer, ours beside LibTorch's, and checks that
// they agree. The last row is a large square product: the roof for a training step.

#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/randn.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iomanip>
#include <iostream>

#include "quadriga/base/stopwatch.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/host.h"
#include "quadriga/kernels/linear.h"

namespace quadriga {
namespace {

// Of the median call in half a second.
double gigaflops(double operations, const std::function<void()>& work) {
  std::vector<double> times;
  for (const Stopwatch all; times.size() < 5 || all.seconds() < 0.5;) {
    const Stopwatch one;
    work();
    times.push_back(one.seconds());
  }
  std::ranges::sort(times);
  return operations / times[times.size() / 2] / 1e9;
}

cpu::Matrix matrix(const at::Tensor& view) {
  return {view.const_data_ptr<float>(), std::max(view.stride(0), view.stride(1)),
          !view.is_contiguous()};
}

std::string compare(const at::Tensor& a, const at::Tensor& b) {
  const int64_t m = a.size(0);
  const int64_t n = b.size(1);
  const at::Tensor ours = at::empty({m, n});
  at::Tensor theirs = at::empty({m, n});
  const double operations = 2.0 * static_cast<double>(m * n * a.size(1));
  const double our_rate = gigaflops(operations, [&] {
    cpu::run(cpu::Product{m, n, a.size(1), matrix(a), matrix(b), data(ours), n});
  });
  const double their_rate = gigaflops(operations, [&] { at::mm_out(theirs, a, b); });
  TORCH_CHECK(ours.allclose(theirs, 1e-4, 1e-2), "the products differ");
  return cat(std::setw(10), fixed(our_rate, 0), " /", std::setw(4), fixed(their_rate, 0));
}

int compare_all() {
  prepare_host(1);
  std::cout << cpu::describe_kernels() << ", " << counted(cpu::threads(), "thread") << "\n";
  if (cpu::isa() == cpu::Isa::kNone) return 1;
  std::cout << "GFLOP/s, ours / LibTorch's\ntokens    in   out         forward  input gradient"
               " weight gradient\n";
  const std::vector<std::array<int64_t, 3>> shapes{{64, 768, 3072},   {256, 768, 768},
                                                   {1000, 384, 1536}, {1000, 768, 3072},
                                                   {1000, 3072, 768}, {3072, 3072, 3072}};
  for (const auto& [tokens, in, out] : shapes) {
    const at::Tensor x = at::randn({tokens, in});
    const at::Tensor weight = at::randn({out, in});
    const at::Tensor dy = at::randn({tokens, out});
    std::cout << std::setw(6) << tokens << std::setw(6) << in << std::setw(6) << out
              << compare(x, weight.t()) << compare(dy, weight) << compare(dy.t(), x) << "\n";
  }
  return 0;
}

}  // namespace
}  // namespace quadriga

int main() { return quadriga::compare_all(); }

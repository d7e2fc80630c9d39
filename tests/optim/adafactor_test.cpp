#include "quadriga/optim/adafactor.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include <map>

#include "quadriga/device/sim.h"
#include "quadriga/optim/rules.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

using testing::is_close;

constexpr int64_t kRows = 70;
constexpr int64_t kColumns = 37;

// How a matrix is laid out in memory, which must not matter.
using Layout = at::Tensor (*)(const at::Tensor&);
at::Tensor by_rows(const at::Tensor& matrix) { return matrix.clone(); }
at::Tensor by_columns(const at::Tensor& matrix) { return matrix.t().contiguous().t(); }
at::Tensor with_gaps(const at::Tensor& matrix) {
  return matrix.repeat({1, 2}).narrow(1, 0, matrix.size(1));
}

// The rule as it is written down, in double precision. The last dimensions are rows and columns.
void expect_the_rule(const std::vector<int64_t>& shape, Layout layout, double largest_rms,
                     decltype(&adafactor_update) update) {
  const AdafactorStep step{0.25, 0.1, 0.2, 0.7, 1e-30, largest_rms};
  const at::Tensor gradient = at::randn(shape).mul(at::randn(shape.back()));
  gradient.select(-2, 1).zero_();  // a word that no example has
  const at::Tensor weight = at::randn(shape);
  const AdafactorSquares squares{gradient.square().mean(-1).mul(0.01),
                                 gradient.square().mean(-2).mul(0.01)};

  const at::Tensor scaled = gradient.to(at::kDouble).mul(step.gradient_scale);
  const auto mean = [&](const at::Tensor& before, int64_t dimension) {
    return before.to(at::kDouble).lerp(scaled.square().add(step.epsilon).mean(dimension), 0.3);
  };
  const at::Tensor rows = mean(squares.rows, -1);
  const at::Tensor columns = mean(squares.columns, -2);
  const at::Tensor spread = rows.div(rows.mean(-1, true)).unsqueeze(-1) * columns.unsqueeze(-2);
  at::Tensor move = scaled / spread.sqrt();
  move = move * -step.rate / move.square().mean().sqrt().div(largest_rms).clamp_min(1);

  const at::Tensor found = layout(weight);
  update(found, layout(gradient), squares, step);
  EXPECT_TRUE(is_close(found - weight * step.shrink(), move));
  EXPECT_TRUE(is_close(squares.rows, rows));
  EXPECT_TRUE(is_close(squares.columns, columns));
}

TEST(Adafactor, KernelAndTwinFollowTheRuleInAnyLayout) {
  for (const auto update : {adafactor_update, plain::adafactor_update}) {
    for (const double largest_rms : {1.0, 100.0}) {
      for (const Layout layout : {by_rows, by_columns, with_gaps}) {
        expect_the_rule({kRows, kColumns}, layout, largest_rms, update);
      }
      expect_the_rule({3, 4, 5}, by_rows, largest_rms, update);
    }
  }
}

struct Weights {
  explicit Weights(c10::Device device = c10::kCPU) {
    for (Parameter* parameter : all) {
      const at::Tensor values = at::arange(parameter->elements()).sin();
      parameter->set_value(values.clone().to(device));
      parameter->set_gradient_buffer(values.clone().to(device));
      parameter->add_gradient(values.cos().view(parameter->shape()).to(device));
    }
  }

  Parameter stacked{{{"query", {4, 6}}, {"key", {2, 6}}}, Parameter::Decay::kYes};
  Parameter bias{{{"bias", {5}}}, Parameter::Decay::kNo};
  std::vector<Parameter*> all{&stacked, &bias};
};

TEST(Optimiser, KeepsTheStateThatItSaysItWill) {
  for (const auto& [name, expected] : {std::pair{"adafactor", 10 + 8 + 5}, {"adamw_hf", 2 * 41}}) {
    const Weights weights;
    const OptimiserOptions options{.optim = name};
    int64_t kept = 0;
    for (const auto& [tensor, held] : make_optimiser(weights.all, options)->state()) {
      if (!tensor.name.starts_with("step/")) kept += held.elements.numel();
    }
    EXPECT_EQ(kept, expected);
    EXPECT_EQ(optimiser_state_elements(weights.stacked, options) +
                  optimiser_state_elements(weights.bias, options),
              expected);
  }
}

TEST(Adafactor, PassesOverAParameterWithoutAGradient) {
  Weights weights;
  Adafactor optimiser(weights.all, {.weight_decay = 0.5});
  weights.stacked.forget_gradient();
  optimiser.update(weights.all, {0.1, 1});
  EXPECT_TRUE(weights.stacked.value().equal(Weights().stacked.value()));
  std::map<std::string, at::Tensor> state;
  for (const auto& [tensor, held] : optimiser.state()) state[tensor.name] = held.elements;
  EXPECT_EQ(state.at("step/key").item<int64_t>(), 0);
  EXPECT_EQ(state.at("step/bias").item<int64_t>(), 1);
}

TEST(Adafactor, ADeviceWithAScaledLossAgreesWithTheCpuAndTheHostNeverWaits) {
  const DeviceInfo device = sim::describe(1).at(0);
  sim::open(device);
  const Weights here;
  const Weights there(device.device);
  Adafactor(here.all, {.weight_decay = 0.5}).update(here.all, {0.1, 4});
  for (const Parameter* parameter : there.all) parameter->gradient().mul_(1024);
  Adafactor optimiser(there.all, {.weight_decay = 0.5});
  const int64_t waits = sim::host_waits();
  optimiser.update(there.all, {0.1, 4, 1024});
  EXPECT_EQ(sim::host_waits(), waits);
  EXPECT_TRUE(is_close(there.stacked.value().cpu(), here.stacked.value()));
  EXPECT_TRUE(is_close(there.bias.value().cpu(), here.bias.value()));
}

}  // namespace
}  // namespace quadriga

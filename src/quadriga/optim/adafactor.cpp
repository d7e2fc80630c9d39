#include "quadriga/optim/adafactor.h"

#include <c10/util/accumulate.h>

#include <cmath>
#include <ranges>

namespace quadriga {
namespace {

// The defaults of transformers.Adafactor, which the Trainer has no flags for.
constexpr double kEpsilon = 1e-30;
constexpr double kLargestRms = 1;
constexpr double kDecayRate = -0.8;

bool is_factored(at::IntArrayRef shape) { return shape.size() >= 2; }

std::vector<int64_t> without(at::IntArrayRef shape, int from_end) {
  std::vector<int64_t> rest = shape.vec();
  rest.erase(rest.end() - from_end);
  return rest;
}

AdafactorSquares zeros_for(const at::Tensor& gradient) {
  const at::IntArrayRef shape = gradient.sizes();
  if (!is_factored(shape)) return {.each = gradient.new_zeros(shape)};
  return {.rows = gradient.new_zeros(without(shape, 1)),
          .columns = gradient.new_zeros(without(shape, 2))};
}

}  // namespace

Adafactor::Adafactor(const std::vector<Parameter*>& parameters, const OptimiserOptions& options)
    : Optimiser(parameters, options) {
  for (const Parameter* parameter : trained()) {
    std::vector<Part>& parts = parts_.emplace_back();
    for (const auto& [tensor, held] : parameter->split(Held::whole(parameter->gradient()))) {
      parts.push_back({tensor.name, zeros_for(tensor.as_stored(held.elements))});
    }
  }
}

int64_t Adafactor::state_elements(const Parameter& parameter) {
  using c10::multiply_integers;
  int64_t count = 0;
  for (const Parameter::Part& part : parameter.parts()) {
    const std::vector<int64_t>& shape = part.shape;
    count += is_factored(shape)
                 ? multiply_integers(without(shape, 1)) + multiply_integers(without(shape, 2))
                 : multiply_integers(shape);
  }
  return count;
}

void Adafactor::apply(const std::vector<Due>& due, double rate, double gradient_scale) {
  for (const auto& [index, number, weight_decay] : due) {
    const AdafactorStep step{.gradient_scale = gradient_scale,
                             .rate = rate,
                             .weight_decay = weight_decay,
                             .beta2 = 1 - std::pow(static_cast<double>(number), kDecayRate),
                             .epsilon = kEpsilon,
                             .largest_rms = kLargestRms};
    const Parameter& parameter = *trained()[index];
    const Portions weights = parameter.split(Held::whole(parameter.value()));
    const Portions gradients = parameter.split(Held::whole(parameter.gradient()));
    for (size_t i = 0; i < weights.size(); ++i) {
      const TensorName& tensor = weights[i].tensor;
      adafactor_update(tensor.as_stored(weights[i].held.elements),
                       tensor.as_stored(gradients[i].held.elements), parts_[index][i].squares,
                       step);
    }
  }
}

std::vector<at::Tensor> Adafactor::own_tensors() const {
  std::vector<at::Tensor> all;
  for (const auto& [name, squares] : parts_ | std::views::join) {
    all.insert(all.end(), {squares.rows, squares.columns, squares.each});
  }
  std::erase_if(all, [](const at::Tensor& one) { return !one.defined(); });
  return all;
}

Portions Adafactor::statistics() const {
  Portions all;
  for (const std::vector<Part>& parts : parts_) {
    for (const auto& [name, squares] : parts) {
      if (squares.each.defined()) {
        all.push_back(Portion::whole("exp_avg_sq/" + name, squares.each));
      } else {
        all.push_back(Portion::whole("exp_avg_sq_row/" + name, squares.rows));
        all.push_back(Portion::whole("exp_avg_sq_col/" + name, squares.columns));
      }
    }
  }
  return all;
}

}  // namespace quadriga

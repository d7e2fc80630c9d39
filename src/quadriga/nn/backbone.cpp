#include "quadriga/nn/backbone.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/upsample_nearest2d.h>

#include "quadriga/base/strings.h"
#include "quadriga/nn/constant.h"

// Maps are [pages, channels, side, side], with the channels last in memory. Between blocks, "maps"
// has the latest of each stage.
namespace quadriga {
namespace {

constexpr int64_t kFirstStage = 2;
constexpr int64_t kLastStage = 5;
constexpr double kBatchNormEpsilon = 1e-5;
// Costs go by tokens, and a page has about this many.
constexpr int64_t kTokensOfPage = 400;

int64_t side_of(int64_t stage) { return BackboneSpec::kImageSide >> stage; }
int64_t scaled_for(int64_t stage, int64_t width) { return width << (stage - kFirstStage); }

class Convolution {
 public:
  struct Shape {
    int64_t in, out;
    int64_t side;  // of the output
    int64_t kernel = 1, stride = 1, groups = 1;
  };
  enum class Then : uint8_t { kNorm, kBias };

  Convolution(Block& owner, const std::string& name, const Shape& shape, Then then)
      : shape_(shape),
        weight_(owner.declare(
            {{name + ".weight", {shape.out, shape.in / shape.groups, shape.kernel, shape.kernel}}},
            Parameter::Decay::kYes)) {
    const auto vector = [&](const char* part) {
      return &owner.declare({{name + part, {shape.out}}}, Parameter::Decay::kNo);
    };
    if (then == Then::kBias) {
      bias_ = vector(".bias");
      return;
    }
    for (const char* part :
         {".norm.weight", ".norm.bias", ".norm.running_mean", ".norm.running_var"}) {
      norm_.emplace_back(vector(part))->set_role(Parameter::Role::kFrozen);
    }
  }

  at::Tensor operator()(const at::Tensor& x) const {
    const at::ScalarType type = weight_.operand_type();
    const int64_t padding = shape_.kernel / 2;
    at::Tensor y = at::convolution(x.to(type), weight_.value().to(type),
                                   bias_ != nullptr ? bias_->value().to(type) : at::Tensor(),
                                   {shape_.stride, shape_.stride}, {padding, padding}, {1, 1},
                                   /*transposed=*/false, {0, 0}, shape_.groups);
    if (norm_.empty()) return y;
    const at::Tensor scale = norm_[0]->value() * (norm_[3]->value() + kBatchNormEpsilon).rsqrt();
    const at::Tensor shift = norm_[1]->value() - norm_[2]->value() * scale;
    return y.mul_(scale.view({-1, 1, 1})).add_(shift.view({-1, 1, 1}));
  }

  void add_cost(Cost& cost, const PieceShape& piece) const {
    const int64_t places = piece.tokens * shape_.side * shape_.side;
    cost.kept_elements += places * shape_.out / kTokensOfPage;
    cost.multiply_adds += places * weight_.elements() / kTokensOfPage;
  }

 private:
  Shape shape_;
  Parameter& weight_;
  Parameter* bias_ = nullptr;
  std::vector<Parameter*> norm_;  // gain, shift, mean and variance
};

using Then = Convolution::Then;

class Stem final : public Block {
 public:
  explicit Stem(const BackboneSpec& spec)
      : convolution_(*this, spec.name + ".bottom_up.stem.conv1",
                     {3, spec.stem_width, side_of(1), 7, 2}, Then::kNorm),
        mean_(at::tensor(c10::ArrayRef(spec.mean))),
        deviation_(at::tensor(c10::ArrayRef(spec.deviation))) {}

  void forward(Value& state) const override {
    const at::Tensor pixels = state.tensor("pixels").to(at::kFloat);
    const at::Tensor x = (pixels - mean_.beside(pixels)) / deviation_.beside(pixels);
    state["maps"][cat(kFirstStage)] =
        at::max_pool2d(convolution_(x.permute({0, 3, 1, 2})).relu_(), {3, 3}, {2, 2}, {1, 1});
  }

  Cost cost(const PieceShape& shape) const override {
    Cost total;
    convolution_.add_cost(total, shape);
    return total;
  }

 private:
  Convolution convolution_;
  Constant mean_, deviation_;
};

class Bottleneck final : public Block {
 public:
  Bottleneck(const BackboneSpec& spec, int64_t stage, int64_t number, int64_t in)
      : stage_(stage), halves_(number == 0 && stage > kFirstStage) {
    const std::string name = cat(spec.name, ".bottom_up.res", stage, ".", number, ".");
    const int64_t inner = scaled_for(stage, spec.inner_width);
    const int64_t out = scaled_for(stage, spec.outer_width);
    const int64_t side = side_of(stage);
    const int64_t stride = halves_ ? 2 : 1;
    const int64_t second = spec.strides_first ? 1 : stride;
    const auto add = [&](const char* part, const Convolution::Shape& shape) {
      convolutions_.emplace_back(*this, name + part, shape, Then::kNorm);
    };
    add("conv1", {in, inner, side * second, 1, stride / second});
    add("conv2", {inner, inner, side, 3, second, spec.groups});
    add("conv3", {inner, out, side});
    if (in != out) add("shortcut", {in, out, side, 1, stride});
  }

  void forward(Value& state) const override {
    const at::Tensor x = state.at("maps").tensor(cat(halves_ ? stage_ - 1 : stage_));
    const at::Tensor y = convolutions_[2](convolutions_[1](convolutions_[0](x).relu_()).relu_());
    state["maps"][cat(stage_)] = y.add_(convolutions_.size() > 3 ? convolutions_[3](x) : x).relu_();
  }

  Cost cost(const PieceShape& shape) const override {
    Cost total;
    for (const Convolution& convolution : convolutions_) convolution.add_cost(total, shape);
    return total;
  }

 private:
  int64_t stage_;
  bool halves_;
  std::vector<Convolution> convolutions_;
};

class Pyramid final : public Block {
 public:
  explicit Pyramid(const BackboneSpec& spec)
      : rows_(spec.rows),
        columns_(spec.columns),
        output_(*this, cat(spec.name, ".fpn_output", kFirstStage),
                {spec.width, spec.width, side_of(kFirstStage), 3}, Then::kBias) {
    for (int64_t stage = kLastStage; stage >= kFirstStage; --stage) {
      const Convolution::Shape shape{scaled_for(stage, spec.outer_width), spec.width,
                                     side_of(stage)};
      laterals_.emplace_back(*this, cat(spec.name, ".fpn_lateral", stage), shape, Then::kBias);
    }
  }

  void forward(Value& state) const override {
    at::Tensor x;
    int64_t stage = kLastStage;
    for (const Convolution& lateral : laterals_) {
      const at::Tensor own = lateral(state.at("maps").tensor(cat(stage--)));
      x = x.defined() ? own + at::upsample_nearest2d(x, {own.size(2), own.size(3)}) : own;
    }
    const at::Tensor grid = at::adaptive_avg_pool2d(output_(x).to(at::kFloat), {rows_, columns_});
    state["cells"] = grid.permute({0, 2, 3, 1}).reshape({-1, grid.size(1)});
    state["maps"] = state["pixels"] = Value();
  }

  Cost cost(const PieceShape& shape) const override {
    Cost total;
    output_.add_cost(total, shape);
    for (const Convolution& lateral : laterals_) lateral.add_cost(total, shape);
    return total;
  }

 private:
  int64_t rows_, columns_;
  Convolution output_;
  std::vector<Convolution> laterals_;  // the coarsest first
};

}  // namespace

void add_backbone(Model& model, const BackboneSpec& spec) {
  const auto add = [&](std::unique_ptr<Block> block, int64_t stage) {
    for (const auto& parameter : block->parameters()) {
      if (stage <= spec.frozen_stages) parameter->set_role(Parameter::Role::kFrozen);
    }
    model.blocks.push_back(std::move(block));
  };
  add(std::make_unique<Stem>(spec), 1);
  int64_t in = spec.stem_width;
  for (int64_t stage = kFirstStage; stage <= kLastStage; ++stage) {
    for (int64_t number = 0; number < spec.depths[stage - kFirstStage]; ++number) {
      add(std::make_unique<Bottleneck>(spec, stage, number, in), stage);
      in = scaled_for(stage, spec.outer_width);
    }
  }
  model.blocks.push_back(std::make_unique<Pyramid>(spec));
}

std::vector<TensorName> idle_tensors(const BackboneSpec& spec) {
  std::vector<TensorName> tensors;
  for (int64_t stage = kFirstStage + 1; stage <= kLastStage; ++stage) {
    const std::string name = cat(spec.name, ".fpn_output", stage);
    tensors.push_back({name + ".weight", {spec.width, spec.width, 3, 3}});
    tensors.push_back({name + ".bias", {spec.width}});
  }
  return tensors;
}

}  // namespace quadriga

// The frequencies of rotary positions, and the ways to stretch them over a longer context.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/models/families.h"

namespace quadriga {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// From a frequency that keeps its value (share 0) to one that is `factor` times slower (share 1).
void slow_down(float& frequency, double share, double factor) {
  const double slowed = std::clamp(share, 0.0, 1.0);
  frequency = static_cast<float>(frequency * (1 - slowed + slowed / factor));
}

// By how often a wave turns within the original context.
void stretch_as_llama3(const ModelConfig& rope, double context, PositionSpec& spec) {
  const double low = rope.number("low_freq_factor");
  const double high = rope.number("high_freq_factor");
  expect_of(rope, high > low, "high_freq_factor must be over low_freq_factor");
  for (float& frequency : spec.frequencies) {
    slow_down(frequency, (high - context * frequency / kTurn) / (high - low),
              rope.number("factor"));
  }
}

// By a ramp over the waves' numbers (Peng, Quesnelle, Fan and Shippole, 2023).
void stretch_as_yarn(const ModelConfig& rope, double context, double base, PositionSpec& spec) {
  const double factor = rope.number("factor", static_cast<double>(spec.longest) / context);
  const auto pairs = static_cast<double>(spec.frequencies.size());
  const auto wave_with = [&](double turns) {
    return pairs * std::log(context / (turns * kTurn)) / std::log(base);
  };
  double first = wave_with(rope.number("beta_fast", 32));
  double last = wave_with(rope.number("beta_slow", 1));
  if (rope.flag("truncate", true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  const double span = last == first ? 0.001 : last - first;
  for (size_t i = 0; i < spec.frequencies.size(); ++i) {
    slow_down(spec.frequencies[i], (static_cast<double>(i) - first) / span, factor);
  }
  const auto gain = [&](double weight) {
    return 1 + 0.1 * weight * std::log(std::max(factor, 1.0));
  };
  const double own = rope.number("mscale", 0);
  const double all = rope.number("mscale_all_dim", 0);
  spec.amplitude =
      rope.number("attention_factor", own != 0 && all != 0 ? gain(own) / gain(all) : gain(1));
  spec.longest = std::max<int64_t>(spec.longest, std::llround(std::min(context * factor, 1e9)));
}

}  // namespace

PositionSpec rotary_positions(const ModelConfig& config, int64_t head_size, int64_t longest) {
  const ModelConfig rope =
      config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  for (const ModelConfig* place : {&config, &rope}) place->require("partial_rotary_factor", 1);
  const double base = rope.number("rope_theta", config.number("rope_theta", 10000));
  expect_of(config, head_size > 0 && head_size % 2 == 0, "rotary positions need an even head size");
  expect_of(config, base > 1 && rope.number("factor", 1) > 0,
            "rope_theta must be over 1, and its factor positive");
  PositionSpec spec{.kind = PositionSpec::Kind::kRotary,
                    .longest = longest,
                    .frequencies = falling_frequencies(head_size / 2, base, head_size / 2)};

  const std::string original = "original_max_position_embeddings";
  const auto context = static_cast<double>(config.size(original, rope.size(original, longest)));
  const std::string kind = rope.text("rope_type", rope.text("type", "default"));
  if (kind == "linear") {
    for (float& frequency : spec.frequencies) slow_down(frequency, 1, rope.number("factor"));
  } else if (kind == "llama3") {
    stretch_as_llama3(rope, context, spec);
  } else if (kind == "yarn") {
    stretch_as_yarn(rope, context, base, spec);
  } else if (kind != "default" && kind != "dynamic") {  // which acts only past `longest`
    throw UserError(cat(config.path().string(), ": rope_type ", quote(kind), " is not implemented"),
                    "Choose a model with one of: default, dynamic, linear, llama3, yarn.");
  }
  return spec;
}

}  // namespace quadriga

#include "quadriga/nn/encoder.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include "quadriga/base/strings.h"
#include "quadriga/kernels/attention.h"
#include "quadriga/nn/layers.h"

namespace quadriga {
namespace {

class Embeddings final : public Block {
 public:
  Embeddings(const EncoderSpec& spec, const std::string& name)
      : spec_(spec),
        words_(table(name + "word_embeddings", spec.vocabulary)),
        positions_(table(name + "position_embeddings", spec.positions)),
        types_(spec.token_types > 0 ? &table(name + "token_type_embeddings", spec.token_types)
                                    : nullptr),
        norm_(*this, name + "LayerNorm", spec.width, spec.norm_epsilon),
        dropout_(name + "dropout", spec.dropout) {}

  void forward(Value& state) const override {
    const at::Tensor& ids = state.tensor("ids");
    at::Tensor x = embedding(ids, words_, spec_.padding_word);
    if (types_ != nullptr) {
      x = x + embedding(state.contains("type_ids") ? state.tensor("type_ids") : at::zeros_like(ids),
                        *types_);
    }
    const at::Tensor places = Packing::from(state.at("sequences")).positions + spec_.first_position;
    state["hidden"] = dropout(norm_(x + embedding(places, positions_)), dropout_.in(state));
  }

  Cost cost(const PieceShape& shape) const override { return {2 * shape.tokens * spec_.width, 0}; }

 private:
  Parameter& table(const std::string& name, int64_t rows) {
    return declare({{name + ".weight", {rows, spec_.width}}}, Parameter::Decay::kYes);
  }

  EncoderSpec spec_;
  Parameter& words_;
  Parameter& positions_;
  Parameter* types_;
  LayerNorm norm_;
  DropoutSite dropout_;
};

class Layer final : public Block {
 public:
  Layer(const EncoderSpec& spec, const std::string& name, bool is_last)
      : spec_(spec),
        is_last_(is_last),
        qkv_(*this, {name + spec.names.query, name + spec.names.key, name + spec.names.value},
             spec.width, spec.width),
        attention_output_(*this, {name + spec.names.attention_output}, spec.width, spec.width),
        attention_norm_(*this, name + spec.names.attention_norm, spec.width, spec.norm_epsilon),
        expand_(*this, {name + spec.names.expand}, spec.width, spec.inner_width),
        contract_(*this, {name + spec.names.contract}, spec.inner_width, spec.width),
        output_norm_(*this, name + spec.names.output_norm, spec.width, spec.norm_epsilon),
        weights_dropout_(name + "attention_weights", spec.attention_weights_dropout),
        attention_dropout_(name + "attention_output", spec.attention_output_dropout),
        output_dropout_(name + "output", spec.dropout) {}

  void forward(Value& state) const override {
    at::Tensor x = state.tensor("hidden");
    at::Tensor attended = self_attention(qkv_(x), Packing::from(state.at("sequences")), spec_.heads,
                                         weights_dropout_.in(state));
    // From here on rows do not mix, so those that nothing reads need no more work.
    if (is_last_ && state.contains("output_rows")) {
      for (at::Tensor* rows : {&x, &attended})
        *rows = rows->index_select(0, state.tensor("output_rows"));
      if (state.contains("keys")) {
        state["keys"]["tokens"] =
            state.at("keys").tensor("tokens").index_select(0, state.tensor("output_rows"));
      }
    }
    x = attention_norm_(attention_output_.without_bias(attended),
                        {&attention_output_.bias, attention_dropout_.in(state), x});

    const at::Tensor inner =
        bias_activation(expand_.without_bias(x), expand_.bias, spec_.activation);
    state["hidden"] = output_norm_(contract_.without_bias(inner),
                                   {&contract_.bias, output_dropout_.in(state), x});
  }

  // Kept: queries, keys, values, their attention, two rows for each norm, and the inner row before
  // and after its activation.
  Cost cost(const PieceShape& shape) const override {
    const int64_t width = spec_.width;
    return {shape.tokens * (8 * width + 2 * spec_.inner_width),
            shape.tokens * width * (4 * width + 2 * spec_.inner_width + 2 * shape.longest)};
  }

 private:
  EncoderSpec spec_;
  bool is_last_;
  Linear qkv_;
  Linear attention_output_;
  LayerNorm attention_norm_;
  Linear expand_;
  Linear contract_;
  LayerNorm output_norm_;
  DropoutSite weights_dropout_;
  DropoutSite attention_dropout_;
  DropoutSite output_dropout_;
};

}  // namespace

Model make_encoder(const EncoderSpec& spec) {
  Model model;
  model.blocks.push_back(std::make_unique<Embeddings>(spec, spec.names.prefix + ".embeddings."));
  for (int64_t layer = 0; layer < spec.layers; ++layer) {
    model.blocks.push_back(std::make_unique<Layer>(
        spec, cat(spec.names.prefix, ".", spec.names.layers, ".", layer, "."),
        layer + 1 == spec.layers));
  }
  return model;
}

}  // namespace quadriga

#include "quadriga/nn/transformer.h"

#include "quadriga/base/strings.h"
#include "quadriga/nn/backbone.h"
#include "quadriga/nn/embeddings.h"
#include "quadriga/nn/page_embeddings.h"
#include "quadriga/nn/sublayers.h"

namespace quadriga {
namespace {

class Layer final : public Block {
 public:
  Layer(const StackSpec& spec, const std::string& name, int64_t number)
      : spec_(spec),
        is_last_(number + 1 == spec.layers),
        self_(*this, spec, name, number),
        cross_(spec.names.cross.output.empty()
                   ? nullptr
                   : std::make_unique<CrossAttention>(*this, spec, name)),
        feed_forward_(*this, spec, name),
        layer_dropout_(name + "layer", spec.dropout.layer) {}

  void forward(Value& state) const override {
    at::Tensor x = state.tensor("hidden");
    if (layer_dropout_.drops_step(state)) {
      keep_output_rows(state, {&x});
      state["hidden"] = x;
      return;
    }
    at::Tensor attended = self_.attend(x, state);
    if (cross_) {
      x = self_.branch().close(x, attended, state);
      attended = cross_->attend(x, state);
    }
    keep_output_rows(state, {&x, &attended});
    x = (cross_ ? cross_->branch() : self_.branch()).close(x, attended, state);
    state["hidden"] = feed_forward_(x, state);
  }

  // Kept: each attention's input and result, two rows for each norm, and the inner row before and
  // after its activation.
  Cost cost(const PieceShape& shape) const override {
    const AttentionForm& form = spec_.attention;
    const int64_t attentions = cross_ ? 2 : 1;
    const int64_t projected = attentions * 2 * (form.width() + form.key_width());
    const int64_t inner = (std::ssize(spec_.names.expand) + 1) * spec_.inner_width;
    return {shape.tokens * (projected + 2 * (attentions + 1) * spec_.width + inner),
            shape.tokens *
                (spec_.width * (projected + inner) + attentions * 2 * form.width() * shape.longest),
            form.causal ? shape.tokens * 2 * form.key_width() : 0};
  }

 private:
  // After the last attention rows do not mix, so those that nothing reads need no more work.
  void keep_output_rows(Value& state, std::initializer_list<at::Tensor*> tensors) const {
    if (!is_last_ || !state.contains("output_rows")) return;
    const at::Tensor& rows = state.tensor("output_rows");
    for (at::Tensor* tensor : tensors) *tensor = tensor->index_select(0, rows);
    if (state.contains("keys")) {
      state["keys"]["tokens"] = state.at("keys").tensor("tokens").index_select(0, rows);
    }
  }

  StackSpec spec_;
  bool is_last_;
  SelfAttention self_;
  std::unique_ptr<CrossAttention> cross_;
  FeedForward feed_forward_;
  DropoutSite layer_dropout_;
};

// A stack's last block. An encoder's hands over to the decoder, if there is one.
class Ending final : public Block {
 public:
  Ending(const StackSpec& spec, bool hands_over)
      : width_(spec.width),
        scale_(spec.output_scale),
        hands_over_(hands_over),
        dropout_(spec.names.layers + ".dropout", spec.dropout.output) {
    if (!spec.names.final_norm.empty())
      norm_.emplace(*this, spec.names.final_norm, width_, spec.norm);
  }

  void forward(Value& state) const override {
    at::Tensor x = state.tensor("hidden");
    x = dropout(norm_ ? (*norm_)(x) : x, dropout_.in(state));
    state["hidden"] = scale_ == 1 ? x : x.mul(scale_);
    if (state.contains("pair_bias")) state["pair_bias"] = Value();
    if (!hands_over_) return;
    Value next = state.at("target");
    for (const char* name : {"hidden", "sequences", "keys"}) {
      if (state.contains(name)) next["source"][name] = state.at(name);
    }
    if (state.contains("slopes")) next["slopes"] = state.at("slopes");
    state = std::move(next);
  }

  Cost cost(const PieceShape& shape) const override {
    return {norm_ ? 2 * shape.tokens * width_ : 0};
  }

 private:
  int64_t width_;
  double scale_;
  bool hands_over_;
  std::optional<Norm> norm_;
  DropoutSite dropout_;
};

void add_stack(Model& model, const StackSpec& spec, const Architecture& architecture,
               const std::shared_ptr<Parameter>& words, bool hands_over) {
  if (spec.page && spec.page->vision) {
    add_backbone(model, spec.page->vision->backbone);
    model.blocks.push_back(
        std::make_unique<PageEmbeddings>(spec, words, architecture.padding_word));
  } else {
    model.blocks.push_back(std::make_unique<Embeddings>(spec, words, architecture.padding_word));
  }
  for (int64_t layer = 0; layer < spec.layers; ++layer) {
    model.blocks.push_back(
        std::make_unique<Layer>(spec, cat(spec.names.layers, ".", layer, "."), layer));
  }
  model.blocks.push_back(std::make_unique<Ending>(spec, hands_over));
}

}  // namespace

Model make_transformer(const Architecture& architecture) {
  const auto words = std::make_shared<Parameter>(
      std::vector<Parameter::Part>{
          {architecture.words + ".weight", {architecture.vocabulary, architecture.first().width}}},
      Parameter::Decay::kYes);
  Model model{.overflows_fp16 = architecture.overflows_fp16};
  if (architecture.encoder) {
    add_stack(model, *architecture.encoder, architecture, words, architecture.decoder.has_value());
    model.encoder_blocks = model.blocks.size();
  }
  if (architecture.decoder) {
    add_stack(model, *architecture.decoder, architecture, words, false);
    model.has_decoder = true;
  }
  return model;
}

const std::shared_ptr<Parameter>& words_of(const Model& transformer) {
  return transformer.blocks.front()->parameters().front();
}

}  // namespace quadriga

#pragma once

// A tiny model of any family, with dropout everywhere, and examples for it.

#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include "quadriga/data/example.h"
#include "quadriga/data/packing.h"
#include "quadriga/models/families.h"
#include "quadriga/nn/language_head.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/tasks/tagging/head.h"

namespace quadriga::testing {

constexpr int32_t kVocabulary = 23;
constexpr int64_t kTags = 3;

inline const std::vector<std::string> kFamilies{
    "bart",    "bert", "distilbert", "gpt2",  "llama",   "m2m_100", "marian",     "mbart",
    "mistral", "mt5",  "qwen2",      "qwen3", "roberta", "t5",      "xlm-roberta"};

// With every family's names for the sizes.
inline Architecture tiny_architecture(const std::string& family, const fs::path& scratch) {
  Json config{{"model_type", family}, {"vocab_size", kVocabulary}, {"sliding_window", 4}};
  const auto set = [&](const char* names, const Json& value) {
    std::istringstream words(names);
    for (std::string name; words >> name;) config[name] = value;
  };
  set("hidden_size d_model dim n_embd", 12);
  set("intermediate_size d_ff hidden_dim n_inner encoder_ffn_dim decoder_ffn_dim", 10);
  set("num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers", 2);
  set("num_attention_heads num_heads n_head n_heads encoder_attention_heads "
      "decoder_attention_heads",
      2);
  set("num_key_value_heads", 1);
  set("d_kv head_dim", 6);
  set("max_position_embeddings n_positions", 16);
  set("encoder_layerdrop decoder_layerdrop", 0.0);
  set("dropout dropout_rate attention_dropout activation_dropout attn_pdrop embd_pdrop resid_pdrop "
      "hidden_dropout_prob attention_probs_dropout_prob",
      0.1);
  write_json(scratch / "config.json", config);
  return describe_model(ModelConfig::load(scratch));
}

// An encoder gets a tagger's head with a CRF.
inline Model model_of(const Architecture& architecture) {
  Model model = make_transformer(architecture);
  if (architecture.decoder) {
    model.blocks.push_back(std::make_unique<LanguageHead>(architecture, model, 0.1));
  } else {
    model.blocks.push_back(std::make_unique<tagging::Head>(architecture, kTags, true, 0));
  }
  return model;
}

inline Value collate_for(const Architecture& architecture, std::span<const Example> examples,
                         uint32_t step_key) {
  PackedIds sources(step_key);
  PackedIds inputs(step_key);
  std::vector<int64_t> lengths;
  std::vector<int64_t> labels;
  for (const Example& example : examples) {
    std::vector<int32_t> ids;
    for (int64_t i = 0; i < example.tokens; ++i) {
      ids.push_back(static_cast<int32_t>((example.id * 5 + i * i) % kVocabulary));
      labels.push_back((example.id + i) % (architecture.decoder ? kVocabulary : kTags));
    }
    inputs.add(example.id, ids);
    lengths.push_back(example.tokens);
    ids.resize(1 + example.id % 4, 2);
    sources.add(example.id, ids);
  }
  Value state = inputs.state();
  if (!architecture.decoder) {
    state["gold"] = Value::Map{{"words", at::arange(std::ssize(labels), at::kLong)},
                               {"tags", at::tensor(labels)},
                               {"sentences", Packing::of(lengths).value()}};
    return state;
  }
  state["targets"] = at::tensor(labels);
  if (!architecture.encoder) return state;
  Value source = sources.state();
  source["target"] = std::move(state);
  return source;
}

}  // namespace quadriga::testing

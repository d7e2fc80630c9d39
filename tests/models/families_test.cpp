#include "quadriga/models/families.h"

#include <gmock/gmock.h>

#include "tests/support/scratch.h"

namespace quadriga {
namespace {

// Each is read at another point on the way to a description.
const std::vector<std::string> kKeys{
    "activation",        "activation_function", "attention_dropout",  "d_kv",
    "decoder_layerdrop", "embd_pdrop",          "hidden_act",         "init_std",
    "initializer_range", "layer_norm_eps",      "layer_norm_epsilon", "rms_norm_eps",
    "sliding_window",    "tie_word_embeddings", "vocab_size"};

using Families = ScratchTest;

TEST_F(Families, AValueOfTheWrongTypeIsRefusedByName) {
  for (const char* type :
       {"bart", "bert", "distilbert", "gpt2", "layoutlm", "llama", "m2m_100", "marian", "mbart",
        "mistral", "mt5", "qwen2", "qwen3", "roberta", "t5"}) {
    int refused = 0;
    for (const std::string& key : kKeys) {
      Json config{
          {"model_type", type}, {"vocab_size", 9}, {"hidden_size", 192}, {"intermediate_size", 8}};
      config[key] = Json::array({1});
      write_json(folder_ / "config.json", config);
      const std::string error = user_error([&] { describe_model(ModelConfig::load(folder_)); });
      if (error.empty()) continue;
      EXPECT_THAT(error, testing::HasSubstr(key)) << type;
      ++refused;
    }
    EXPECT_GE(refused, 4) << type;
  }
}

}  // namespace
}  // namespace quadriga

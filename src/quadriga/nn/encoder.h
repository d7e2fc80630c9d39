#pragma once

#include <string>

#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/embedding.h"
#include "quadriga/nn/model.h"

namespace quadriga {

// A transformer encoder with learned positions and a norm after each residual. A model family is
// a way to fill this in.
struct EncoderSpec {
  int64_t vocabulary = 0;
  int64_t positions = 0;
  int64_t token_types = 0;  // 0: there is no such table
  int64_t first_position = 0;
  int64_t padding_word = kNoPaddingRow;

  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t layers = 0;
  int64_t heads = 0;
  Activation activation = Activation::kGelu;
  double norm_epsilon = 0;

  double dropout = 0;  // after the embeddings and each feed-forward
  double attention_weights_dropout = 0;
  double attention_output_dropout = 0;

  // For a head on top.
  double head_dropout = 0;
  double initial_deviation = 0;

  // Of the checkpoint's modules. Those of a layer follow "<prefix>.<layers>.<number>.".
  struct Names {
    std::string prefix, layers;
    std::string query, key, value, attention_output, attention_norm;
    std::string expand, contract, output_norm;
  } names;

  int64_t longest_sequence() const { return positions - first_position; }
};

// The blocks read "ids" (int64 [tokens]), "sequences" (a Packing) and, if they are there,
// "type_ids" and "keys". They leave "hidden" [tokens, width]. Given "output_rows" (int64), they
// leave only those rows of "hidden" and of "keys".
Model make_encoder(const EncoderSpec& spec);

}  // namespace quadriga

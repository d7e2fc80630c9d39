#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/attention.h"
#include "quadriga/kernels/embedding.h"
#include "quadriga/nn/layers.h"
#include "quadriga/nn/page_spec.h"

// What a transformer is made of. A model family is a way to fill this in. Names are those of the
// checkpoint's modules, and an empty one means that there is no such module.
namespace quadriga {

struct PositionSpec {
  enum class Kind : uint8_t {
    kTable,      // learned, and added to the words
    kSinusoids,  // added to the words: sines, then cosines
    kRotary,     // turns queries and keys
    kDistances,  // a learned bias on attention, by buckets of distance
  };
  Kind kind = Kind::kTable;
  std::string name;                // of the table or the buckets
  int64_t longest = 0;             // the most tokens in a sequence
  int64_t first = 0;               // the first token's position
  std::vector<float> frequencies;  // radians for each position, of sinusoids and rotations
  double amplitude = 1;
  int64_t buckets = 0;
  int64_t farthest = 0;  // all greater distances share a bucket
};

struct AttentionNames {
  std::vector<std::string> query_key_value;  // three modules, or one that gives all three
  std::string output, norm;
  std::string query_norm, key_norm;    // on each head
  std::string query_bias, value_bias;  // tensors that belong to no module
};

// An encoder or a decoder.
struct StackSpec {
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t layers = 0;
  PositionSpec positions;
  std::optional<PageSpec> page;
  int64_t token_types = 0;
  double word_scale = 1;
  double output_scale = 1;

  AttentionForm attention;
  std::vector<int64_t> windows;  // one for each layer, or none
  bool scale_by_layer = false;   // layer n, from 1, divides its scores by n too
  Activation activation = Activation::kGelu;
  NormSpec norm;
  bool norm_first = false;  // before each sublayer, and not after its residual

  struct Biases {
    bool query_key_value = true, attention_output = true, feed_forward = true;
  } biases;
  bool transposed = false;  // files hold matrices as [in, out]

  struct Dropouts {
    double embeddings = 0;
    double attention_weights = 0;
    double attention_output = 0;
    double activation = 0;
    double feed_forward = 0;
    double layer = 0;  // of whole layers
    double output = 0;
  } dropout;

  struct Names {
    std::string embeddings;  // names their dropout
    std::string token_types, embeddings_norm;
    std::string layers;  // those below follow "<layers>.<number>."
    AttentionNames self, cross;
    std::vector<std::string> expand;  // two for a gated feed-forward: the gate first
    std::string contract, feed_forward_norm;
    std::string final_norm;  // this one follows nothing
  } names;
};

// The head that transformers puts on a whole text: dropout, a hidden layer, dropout, the scores.
struct ClassifierSpec {
  std::string hidden, output;
  bool relu = false;  // else tanh
  bool biased = true;
  double input_dropout = 0;
  double dropout = 0;
};

struct Architecture {
  std::string class_stem;      // "Bert", for BertForTokenClassification
  std::string language_class;  // the class that generates text
  std::string prefix;          // which a checkpoint's names may lack
  std::string former_prefix;   // or have this in place of

  int64_t vocabulary = 0;
  int64_t padding_word = kNoPaddingRow;
  std::string words;
  std::vector<std::string> other_words;  // that a checkpoint may call that table
  std::optional<StackSpec> encoder, decoder;

  std::string output;  // the projection onto the vocabulary, unless it is `words`
  bool ties_output = true;
  std::string output_bias;  // a constant, which a checkpoint may lack
  // A decoder's first input is its target's last token, and not the config's start token.
  bool starts_with_last = false;
  bool overflows_fp16 = false;

  // Tensors that nothing reads, and that an export keeps, since transformers asks for them.
  std::vector<TensorName> idle;

  double tagger_dropout = 0;
  ClassifierSpec classifier;
  double initial_deviation = 0;
  std::vector<std::string> lora_targets;  // peft's default

  // The stack that reads the input, and the one that a head sits on.
  const StackSpec& first() const { return encoder ? *encoder : *decoder; }
  const StackSpec& last() const { return decoder ? *decoder : *encoder; }
};

}  // namespace quadriga

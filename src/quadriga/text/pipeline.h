#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/text/decoder.h"
#include "quadriga/text/description.h"
#include "quadriga/text/post_processor.h"
#include "quadriga/text/pre_tokenizer.h"

namespace quadriga::tokenization {

struct Token {
  int32_t id;
  int32_t word;
  ByteRange range;
};

// The buffers of one thread. They keep their capacity from text to text.
struct Workspace {
  std::array<std::vector<Token>, 2> texts;
  AlignedText normalized;
  Words words;
  std::vector<Subword> subwords;
};

// A tokenizer's stages, built.
struct Pipeline {
  explicit Pipeline(const Description& description);

  std::optional<int32_t> find(std::string_view token) const;
  // Appends the tokens of a whole text, or of the pre-split word that has the index `given_word`.
  void encode(std::string_view input, std::optional<int32_t> given_word, Side side,
              Workspace& workspace, std::vector<Token>& out) const;
  // Puts the workspace's texts into one of the post-processor's templates.
  Encoding fill(const std::vector<Slot>& slots, const Workspace& workspace,
                EncodeOptions options) const;

  std::string class_name;
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  Decoder decoder;
  std::unique_ptr<const SubwordModel> model;
  std::unique_ptr<const SubwordModel> target_model;  // if it is another; the ids are the same
  AddedTokens added;
  int64_t vocab_size;
  bool byte_level;
  bool cleans_up_spaces;
  Languages languages;
  PostProcessor post_processor;
  std::optional<int32_t> unknown_id;
  std::optional<int32_t> end_id;
  std::optional<int32_t> padding_id;
  std::map<std::string, std::string> named_tokens;
};

}  // namespace quadriga::tokenization

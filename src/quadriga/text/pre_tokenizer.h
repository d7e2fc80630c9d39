#pragma once

#include <functional>
#include <string>
#include <vector>

#include "quadriga/text/aligned_text.h"
#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

// A text, and the ranges of it that the model will see one at a time. No range is empty.
struct Words {
  AlignedText text;
  std::vector<ByteRange> ranges;
};

using PreTokenizer = std::function<void(Words&)>;

PreTokenizer make_pre_tokenizer(const Spec& spec);

// Whether the pre-tokeniser is, or holds, a ByteLevel one.
bool is_byte_level(const Spec& spec);

// Puts a space before each word that starts without one.
void add_prefix_space(Words& words);

// The settings that the Metaspace pre-tokeniser and decoder share.
struct Metaspace {
  enum class Prepend : uint8_t { kAlways, kFirst, kNever };

  explicit Metaspace(const Spec& spec);

  std::string mark;  // stands for a space
  Prepend prepend = Prepend::kAlways;
  bool split;
};

}  // namespace quadriga::tokenization

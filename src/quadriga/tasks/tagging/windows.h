#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quadriga/text/tokenizer.h"

namespace quadriga::tagging {

struct Windowing {
  Tokenizer::Frame frame;
  int64_t body = 0;     // the most tokens of text in a window, between the frame's
  int64_t overlap = 0;  // tokens that neighbours share; less than `body`
};

// A sentence as the encoder sees it: one framed sequence or, if it is long, several that overlap.
struct Windows {
  std::vector<int32_t> ids;        // all the sequences, one after another
  std::vector<int32_t> lengths;    // of each
  std::vector<int32_t> word_rows;  // for each word, the place in `ids` that carries its tag
  std::vector<int32_t> starts;     // for each sequence, the place in the text of its first token
};

// `first_tokens` holds the place in `tokens` of each word's first token, ascending. A word in two
// windows is carried by the one in which it is further from the edge.
Windows cut_windows(std::span<const int32_t> tokens, std::span<const int32_t> first_tokens,
                    const Windowing& windowing);

}  // namespace quadriga::tagging

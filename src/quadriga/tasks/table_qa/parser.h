#pragma once

#include "quadriga/nn/model.h"

namespace quadriga::table_qa {

// The loss's one term. It counts the questions that have programs.
inline const std::string kLossTerm = "questions";

struct ParserSpec {
  int64_t words = 0;
  int64_t width = 64;  // even
  double dropout = 0.2;
};

// Three blocks, on the tensors of piece.h. The linker scores each word of a question against each
// entity. The encoder reads the question with its links, and leaves the "source". The decoder gives
// each choice of the "tree" its probability among those of its node. With "paths" it leaves the
// "loss"; without, their logs as "scores", and its "memory" for the next level.
Model make_parser(const ParserSpec& spec);

}  // namespace quadriga::table_qa

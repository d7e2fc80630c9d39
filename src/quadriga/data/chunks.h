#pragma once

#include "quadriga/data/pieces.h"

namespace quadriga {

// How pieces are cut for a model that pads them, and whose user thinks in examples.
struct Chunking {
  int64_t examples = 1;  // the most in a piece
  // Consecutive and full, and so the same on any number of workers.
  bool is_exact = true;
  // What one more piece costs, in padded tokens. With it, examples of like length go together.
  std::optional<int64_t> overhead;
};

// As cut_step.
std::vector<std::vector<Piece>> cut_into_chunks(std::span<const Example> step, int workers,
                                                const Chunking& chunking);

// As read_round. A round is a whole number of pieces.
std::vector<Example> read_chunks(const ExampleSource::Cursor& cursor, int workers,
                                 const Chunking& chunking);

}  // namespace quadriga

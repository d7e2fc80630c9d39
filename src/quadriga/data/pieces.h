#pragma once

#include <span>
#include <vector>

#include "quadriga/data/example.h"

namespace quadriga {

// The examples that go through the model together, as ascending places in their step.
using Piece = std::vector<size_t>;

// Cuts a step by worker and then by piece, both balanced by tokens: result[worker][piece]. Every
// example is in exactly one piece, and a worker may have none. A piece holds at most `most_tokens`,
// unless it is a single example. Each worker computes the same cut, so none has to be told.
std::vector<std::vector<Piece>> cut_step(std::span<const Example> step, int workers,
                                         int64_t most_tokens);

inline constexpr int64_t kPiecesInRound = 4;

// An evaluation's next examples, enough for a few pieces on each worker; none at its end. Workers
// exchange their outputs after each such round.
std::vector<Example> read_round(const ExampleSource::Cursor& cursor, int workers,
                                int64_t most_tokens);

std::vector<Example> examples_of(const Piece& piece, std::span<const Example> step);

int64_t total_tokens(std::span<const Example> examples);

}  // namespace quadriga

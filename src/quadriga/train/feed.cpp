#include "quadriga/train/feed.h"

#include <ranges>

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"
#include "quadriga/base/signals.h"
#include "quadriga/data/pieces.h"

namespace quadriga {

Feed::Feed(const Engine& engine, StepReader reader, int64_t seed, int64_t first_step)
    : engine_(engine),
      reader_(std::move(reader)),
      seed_(seed),
      next_number_(first_step),
      piece_tokens_(engine.piece_tokens) {}

void Feed::prepare_next() {
  if (next_ || fault_) return;
  try {
    next_ = Step{next_number_++, reader_.next(), reader_.position()};
  } catch (const UserError&) {
    fault_ = std::current_exception();
  } catch (const Stopped&) {
    fault_ = std::current_exception();
  }
  if (next_) cut(*next_);
}

Step Feed::take() {
  prepare_next();
  if (fault_) std::rethrow_exception(fault_);
  return *std::exchange(next_, std::nullopt);
}

bool Feed::cut_finer(Step& step) {
  if (step.largest_divisible == 0) return false;
  piece_tokens_ = std::max<int64_t>(step.largest_divisible / 2, 1);
  cut(step);
  if (next_) cut(*next_);
  return true;
}

void Feed::cut(Step& step) const {
  const uint32_t key = random::key(seed_, "dropout", step.number);
  const auto shares = cut_step(step.examples, engine_.workers.size(), piece_tokens_);
  step.pieces.clear();
  for (const Piece& piece : shares[engine_.workers.rank()]) {
    step.pieces.push_back(
        engine_.executor.place(engine_.task.collate(examples_of(piece, step.examples), key)));
  }
  step.largest_divisible = 0;
  for (const Piece& piece : shares | std::views::join) {
    int64_t tokens = 0;
    for (const size_t member : piece) tokens += step.examples[member].tokens;
    if (piece.size() > 1) step.largest_divisible = std::max(step.largest_divisible, tokens);
  }
}

}  // namespace quadriga

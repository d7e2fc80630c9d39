#include "quadriga/train/feed.h"

#include <ranges>

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/pieces.h"

namespace quadriga {

void show_ahead(const Engine& engine, StepReader reader, std::optional<int64_t> steps) {
  // They bound the time that it takes.
  constexpr int64_t kMostSteps = 256, kMostExamples = 20'000;
  int64_t steps_left = std::min(steps.value_or(kMostSteps), kMostSteps);
  int64_t examples_left = kMostExamples;
  std::vector<Example> step;
  std::vector<Piece> pieces;
  engine.executor.foresee([&] -> std::optional<Value> {
    while (pieces.empty()) {
      if (steps_left-- <= 0 || examples_left <= 0) return std::nullopt;
      step = reader.next();
      examples_left -= std::ssize(step);
      pieces = cut_step(step, engine.workers.size(), engine.piece_tokens)[engine.workers.rank()];
    }
    const std::vector<Example> examples = examples_of(pieces.back(), step);
    pieces.pop_back();
    return engine.task.collate(examples, 0);
  });
}

Feed::Feed(const Engine& engine, StepReader reader, int64_t seed, int64_t first_step)
    : engine_(engine),
      reader_(std::move(reader)),
      seed_(seed),
      next_number_(first_step),
      piece_tokens_(engine.piece_tokens),
      chunks_(engine.chunks) {}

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

std::optional<std::string> Feed::cut_finer(Step& step) {
  if (step.largest_divisible == 0 || (chunks_ && chunks_->is_exact)) return std::nullopt;
  int64_t& limit = chunks_ ? chunks_->examples : piece_tokens_;
  limit = std::max<int64_t>(step.largest_divisible / 2, 1);
  cut(step);
  if (next_) cut(*next_);
  return chunks_ ? cat("pieces of ", counted(limit, "example"))
                 : cat("--micro_batch_tokens ", limit);
}

void Feed::cut(Step& step) const {
  const Task& task = engine_.task;
  Communicator& workers = engine_.workers;
  const uint32_t key = random::key(seed_, "dropout", step.number);
  const auto shares = chunks_ ? cut_into_chunks(step.examples, workers.size(), *chunks_)
                              : cut_step(step.examples, workers.size(), piece_tokens_);
  step.pieces.clear();
  Value::List collated_counts;
  for (const Piece& piece : shares[workers.rank()]) {
    const Value state = task.collate(examples_of(piece, step.examples), key);
    if (state.contains("counts")) collated_counts.push_back(state.at("counts"));
    step.pieces.push_back(engine_.executor.place(state));
  }
  step.counts = task.counts(step.examples);
  if (task.counts_pieces()) {
    for (const Value& worker : workers.gather(collated_counts)) {
      for (const Value& piece : worker.as<Value::List>()) {
        for (const auto& [term, count] : piece.as<Value::Map>())
          step.counts[term] += count.as<double>();
      }
    }
  }
  step.largest_divisible = 0;
  for (const Piece& piece : shares | std::views::join) {
    int64_t size = 0;
    for (const size_t member : piece) size += chunks_ ? 1 : step.examples[member].tokens;
    if (piece.size() > 1) step.largest_divisible = std::max(step.largest_divisible, size);
  }
}

}  // namespace quadriga

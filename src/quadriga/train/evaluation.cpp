#include "quadriga/train/evaluation.h"

#include <cmath>

#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/stopwatch.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/pieces.h"

namespace quadriga {
namespace {

// A piece that the device has no room for is taken in halves.
Inference infer(const Engine& engine, std::span<const Example> examples) {
  try {
    return engine.task.infer(examples, engine.executor);
  } catch (const c10::OutOfMemoryError&) {
    if (examples.size() == 1) throw;
  }
  Inference both = infer(engine, examples.first(examples.size() / 2));
  const Inference rest = infer(engine, examples.subspan(examples.size() / 2));
  both.outputs.append_range(rest.outputs);
  for (const auto& [term, sum] : rest.loss) {
    const auto [entry, is_new] = both.loss.emplace(term, sum);
    if (!is_new) entry->second = entry->second.as<at::Tensor>().add(sum.as<at::Tensor>());
  }
  for (const auto& [term, count] : rest.counts) {
    const auto [entry, is_new] = both.counts.emplace(term, count);
    if (!is_new) entry->second = entry->second.as<double>() + count.as<double>();
  }
  return both;
}

// The output of each example of `round`. Adds to the sum and the count of each term.
Value::List run_round(const Engine& engine, std::span<const Example> round, Terms& sums,
                      Terms& counts) {
  const int workers = engine.workers.size();
  const auto cut = engine.evaluation_chunks
                       ? cut_into_chunks(round, workers, *engine.evaluation_chunks)
                       : cut_step(round, workers, engine.evaluation_tokens);
  Value::List mine;
  for (const Piece& piece : cut[engine.workers.rank()]) {
    const Inference result = infer(engine, examples_of(piece, round));
    mine.emplace_back(
        Value::Map{{"outputs", result.outputs}, {"loss", result.loss}, {"counts", result.counts}});
  }
  engine.executor.wait_for_other_workers();

  Value::List outputs(round.size());
  const std::vector<Value> all = engine.workers.gather(mine);
  for (size_t worker = 0; worker < cut.size(); ++worker) {
    for (size_t number = 0; number < cut[worker].size(); ++number) {
      const Piece& piece = cut[worker][number];
      const Value& result = all[worker].as<Value::List>()[number];
      const auto& given = result.at("outputs").as<Value::List>();
      TORCH_CHECK(given.size() == piece.size(), "a task gave ", given.size(), " outputs for ",
                  piece.size(), " examples");
      for (size_t i = 0; i < piece.size(); ++i) outputs[piece[i]] = given[i];
      for (const auto& [term, sum] : result.at("loss").as<Value::Map>()) {
        sums[term] += sum.as<at::Tensor>().item<double>();
      }
      for (const auto& [term, count] : result.at("counts").as<Value::Map>()) {
        counts[term] += count.as<double>();
      }
    }
  }
  if (!engine.task.counts_pieces()) {
    for (const auto& [term, count] : engine.task.counts(round)) counts[term] += count;
  }
  return outputs;
}

}  // namespace

Json Evaluation::json(const std::string& prefix) const {
  Json result;
  for (const auto& [name, value] : metrics) {
    const bool is_count = name == "samples" || name.ends_with("_number");
    result[cat(prefix, "_", name)] = is_count ? Json(std::llround(value)) : Json(value);
  }
  result[prefix + "_runtime"] = seconds;
  result[prefix + "_samples_per_second"] = metrics.at("samples") / seconds;
  return result;
}

Evaluation evaluate(const Engine& engine, const ExampleSource& source, const OutputSink& sink) {
  const Stopwatch stopwatch;
  const std::unique_ptr<Scorer> scorer = engine.task.scorer();
  const ExampleSource::Cursor cursor = source.open(std::nullopt);
  Terms sums;
  Terms counts;
  int64_t done = 0;
  const auto next = [&] {
    const int workers = engine.workers.size();
    return engine.evaluation_chunks ? read_chunks(cursor, workers, *engine.evaluation_chunks)
                                    : read_round(cursor, workers, engine.evaluation_tokens);
  };
  for (auto round = next(); !round.empty(); round = next()) {
    for (const Value& noted : engine.workers.gather(int64_t{DeferredStops::pending()})) {
      if (noted.as<int64_t>() != 0) throw Stopped(static_cast<int>(noted.as<int64_t>()));
    }
    const Value::List outputs = run_round(engine, round, sums, counts);
    for (size_t i = 0; i < round.size(); ++i) {
      scorer->add(round[i], outputs[i]);
      if (sink) sink(round[i], outputs[i]);
    }
    done += std::ssize(round);
    const auto total = static_cast<double>(source.size().value_or(done));
    log::status(cat(log::bar(static_cast<double>(done) / total), " ", counted(done, "example")));
  }
  log::status("");

  Evaluation result{scorer->metrics(), stopwatch.seconds(), scorer->report()};
  result.metrics["samples"] = static_cast<double>(done);
  for (const auto& [term, count] : counts) {
    if (count > 0) result.metrics["loss"] += sums[term] / count;
  }
  return result;
}

}  // namespace quadriga

#pragma once

#include <functional>

#include "quadriga/train/engine.h"

namespace quadriga {

struct Evaluation {
  Metrics metrics;  // the task's, "samples", and "loss" if any example has one
  double seconds = 0;
  std::vector<std::string> report;

  // The metrics and the speed, under names that start with `prefix` and an underscore.
  Json json(const std::string& prefix) const;
};

using OutputSink = std::function<void(const Example& example, const Value& output)>;

// Runs every example of `source` once, spread over the workers. On every worker, each output is
// scored and given to `sink` in the source's order, and then dropped, so memory does not grow with
// the data. A deferred stop signal on any worker is thrown as Stopped on all.
Evaluation evaluate(const Engine& engine, const ExampleSource& source, const OutputSink& sink = {});

}  // namespace quadriga

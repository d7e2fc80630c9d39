// Reads a JSON request a line, {"metric": name, "pairs": [[output, reference]], ...}, and prints a
// line of scores for each. The pairs go to two accumulators in turn, which are then merged.

#include <iostream>

#include "quadriga/base/json.h"
#include "quadriga/metrics/bleu.h"
#include "quadriga/metrics/chrf.h"
#include "quadriga/metrics/label_scores.h"
#include "quadriga/metrics/porter.h"
#include "quadriga/metrics/rouge.h"

namespace quadriga {
namespace {

template <class Value, class Metric>
Metric filled(Metric metric, const Json& request) {
  Metric other = metric;
  size_t count = 0;
  for (const Json& pair : request.at("pairs")) {
    (count++ % 2 == 0 ? metric : other).add(pair.at(0).get<Value>(), pair.at(1).get<Value>());
  }
  metric.merge(other);
  return metric;
}

Json answer(const Json& request) {
  const std::string metric = request.at("metric");
  if (metric == "stem") return porter_stem(request.at("text"));
  if (metric == "sentences") return one_sentence_a_line(request.at("text").get<std::string>());
  if (metric == "bleu")
    return filled<std::string>(Bleu(request.value("language", "")), request).score();
  if (metric == "chrf") return filled<std::string>(Chrf(), request).score();
  if (metric == "rouge") return filled<std::string>(Rouge(), request).scores();
  if (metric == "regression") return filled<double>(RegressionScores(), request).scores();
  const LabelScores empty(request.at("labels"), request.value("several", false));
  return filled<std::vector<int64_t>>(empty, request).scores();
}

}  // namespace
}  // namespace quadriga

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << quadriga::answer(quadriga::Json::parse(line)) << '\n';
  }
}

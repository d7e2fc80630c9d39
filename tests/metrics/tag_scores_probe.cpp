// Reads {"gold": [[tag]], "predicted": [[tag]], "scheme": name} and prints the scores, and the
// scheme detected in the gold tags.

#include <iostream>

#include "quadriga/base/json.h"
#include "quadriga/metrics/tag_scores.h"

int main() {
  using namespace quadriga;
  using Tags = std::vector<std::string>;
  const Json input = Json::parse(std::cin);
  TagScores scores(scheme_named(input.at("scheme").get<std::string>()));
  SchemeDetector detector;
  for (size_t i = 0; i < input.at("gold").size(); ++i) {
    const auto gold = input.at("gold").at(i).get<Tags>();
    scores.add(gold, input.at("predicted").at(i).get<Tags>());
    detector.add(gold);
  }
  const auto row = [](const Score& s) { return Json{s.precision, s.recall, s.f1, s.support}; };
  Json output = {{"detected", name_of(detector.scheme())},
                 {"accuracy", scores.accuracy()},
                 {"overall", row(scores.overall())}};
  for (const auto& [type, score] : scores.by_type()) output["by_type"][type] = row(score);
  std::cout << output << '\n';
}

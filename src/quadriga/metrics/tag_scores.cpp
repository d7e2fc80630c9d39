#include "quadriga/metrics/tag_scores.h"

#include <algorithm>
#include <stdexcept>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/spans.h"

namespace quadriga {
namespace {

Score score_of(const Overlap& counts) {
  return {.precision = counts.precision(),
          .recall = counts.recall(),
          .f1 = counts.f1(),
          .support = counts.reference};
}

std::vector<Span> scored_spans(TagScheme scheme, const std::vector<std::string>& tags) {
  if (scheme != TagScheme::kPlain) return find_spans(tags);
  std::vector<Span> words;
  for (size_t i = 0; i < tags.size(); ++i) {
    if (tags[i] != "O") words.push_back({i, i + 1, tags[i]});
  }
  return words;
}

}  // namespace

void TagScores::add(const std::vector<std::string>& gold,
                    const std::vector<std::string>& predicted) {
  if (gold.size() != predicted.size()) {
    throw std::invalid_argument(
        cat("cannot score ", predicted.size(), " predicted tags against ", gold.size()));
  }
  words_ += std::ssize(gold);
  for (size_t i = 0; i < gold.size(); ++i) correct_words_ += gold[i] == predicted[i] ? 1 : 0;

  const std::vector<Span> gold_spans = scored_spans(scheme_, gold);
  for (const Span& span : gold_spans) ++types_[std::string(span.type)].reference;
  for (const Span& span : scored_spans(scheme_, predicted)) {
    Overlap& counts = types_[std::string(span.type)];
    ++counts.output;
    const auto match = std::ranges::lower_bound(gold_spans, span.begin, {}, &Span::begin);
    if (match != gold_spans.end() && *match == span) ++counts.shared;
  }
}

void TagScores::merge(const TagScores& other) {
  if (other.scheme_ != scheme_) {
    throw std::invalid_argument(
        cat("cannot merge ", name_of(other.scheme_), " scores into ", name_of(scheme_), " scores"));
  }
  words_ += other.words_;
  correct_words_ += other.correct_words_;
  for (const auto& [type, counts] : other.types_) types_[type] += counts;
}

Score TagScores::overall() const {
  Overlap total;
  for (const auto& [type, counts] : types_) total += counts;
  return score_of(total);
}

std::map<std::string, Score> TagScores::by_type() const {
  std::map<std::string, Score> scores;
  for (const auto& [type, counts] : types_) scores[type] = score_of(counts);
  return scores;
}

double TagScores::accuracy() const { return ratio(correct_words_, words_); }

}  // namespace quadriga

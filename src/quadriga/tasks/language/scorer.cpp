#include "quadriga/tasks/language/scorer.h"

#include <cmath>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/bleu.h"
#include "quadriga/metrics/chrf.h"
#include "quadriga/metrics/rouge.h"
#include "quadriga/tasks/language/task.h"

namespace quadriga::language {
namespace {

std::string stripped(const std::string& text) {
  constexpr const char* kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

double mean(double sum, int64_t count) {
  return sum / static_cast<double>(std::max<int64_t>(count, 1));
}

class TextScorer final : public Scorer {
 public:
  explicit TextScorer(const TextMetrics& wanted) : wanted_(wanted), bleu_(wanted.language) {}

  void add(const Example& example, const Value& output) override {
    ++examples_;
    if (output.contains("log_probabilities")) {
      log_probability_ += output.tensor("log_probabilities").sum(at::kDouble).item<double>();
      tokens_ += output.tensor("log_probabilities").numel();
    }
    if (!output.contains("text")) return;
    ++texts_;
    length_ += static_cast<double>(output.at("length").as<int64_t>());
    cut_ += output.at("hit_limit").as<bool>() ? 1 : 0;
    if (const auto& reference = text_of(example).reference) {
      compare(stripped(output.at("text").as<std::string>()), stripped(*reference));
    }
  }

  Metrics metrics() const override {
    Metrics all;
    if (tokens_ > 0 || examples_ == 0)
      all["perplexity"] = std::exp(mean(-log_probability_, tokens_));
    if (texts_ > 0) {
      all["gen_len"] = mean(length_, texts_);
      all["length_limit_number"] = static_cast<double>(cut_);
    }
    if (references_ == 0 && (examples_ > 0 || !wanted_.in_validation)) return all;
    if (wanted_.bleu_and_chrf) all.insert({{"bleu", bleu_.score()}, {"chrf", chrf_.score()}});
    if (wanted_.rouge) all.merge(rouge_.scores());
    if (wanted_.exact_match) all["exact_match"] = mean(exact_, references_);
    return all;
  }

  std::vector<std::string> report() const override {
    std::vector<std::string> scores;
    for (const auto& [name, value] : metrics()) {
      if (name != "length_limit_number") scores.push_back(cat(name, " ", fixed(value, 2)));
    }
    std::vector<std::string> lines{join(scores)};
    if (cut_ > 0) {
      lines.push_back(cat(counted(cut_, "output"),
                          " reached the limit on length, which "
                          "--max_new_tokens sets"));
    }
    return lines;
  }

 private:
  void compare(const std::string& text, const std::string& reference) {
    ++references_;
    exact_ += text == reference ? 1 : 0;
    if (wanted_.bleu_and_chrf) {
      bleu_.add(text, reference);
      chrf_.add(text, reference);
    }
    if (wanted_.rouge) rouge_.add(one_sentence_a_line(text), one_sentence_a_line(reference));
  }

  TextMetrics wanted_;
  Bleu bleu_;
  Chrf chrf_;
  Rouge rouge_;
  int64_t examples_ = 0, tokens_ = 0, texts_ = 0, references_ = 0, cut_ = 0;
  double log_probability_ = 0, length_ = 0, exact_ = 0;
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(const TextMetrics& metrics) {
  return std::make_unique<TextScorer>(metrics);
}

}  // namespace quadriga::language

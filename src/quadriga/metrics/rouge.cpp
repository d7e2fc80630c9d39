#include "quadriga/metrics/rouge.h"

#include <unicode/brkiter.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/ngrams.h"
#include "quadriga/metrics/porter.h"

namespace quadriga {
namespace {

// A symbol for each word's stem.
struct Summary {
  std::u32string words;
  std::vector<std::u32string> lines;
};

Summary summary_of(std::string_view text, Symbols<std::string>& symbols) {
  std::string lower;
  icu::UnicodeString::fromUTF8(text).toLower(icu::Locale::getRoot()).toUTF8String(lower);
  Summary summary;
  std::u32string line;
  std::string word;
  for (const char c : lower + '\n') {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      word += c;
      continue;
    }
    if (!word.empty()) line += symbols(word.size() > 3 ? porter_stem(word) : word);
    word.clear();
    if (c == '\n' && !line.empty()) {
      summary.words += line;
      summary.lines.push_back(std::exchange(line, {}));
    }
  }
  return summary;
}

// Marks the reference's words in a longest common subsequence. Which of several is taken matters to
// rougeLsum: from the end, a tie gives up the reference's word.
void mark_common(std::u32string_view output, std::u32string_view reference,
                 std::vector<bool>& marks) {
  const size_t width = output.size();
  std::vector<bool> drops_output(reference.size() * width);
  std::vector<int> above(width + 1);
  std::vector<int> lengths(width + 1);
  for (size_t r = 0; r < reference.size(); ++r) {
    above.swap(lengths);
    for (size_t o = 0; o < width; ++o) {
      drops_output[r * width + o] = lengths[o] > above[o + 1];
      lengths[o + 1] =
          reference[r] == output[o] ? above[o] + 1 : std::max(lengths[o], above[o + 1]);
    }
  }
  for (size_t r = reference.size(), o = width; r > 0 && o > 0;) {
    if (reference[r - 1] == output[o - 1]) {
      marks[--r] = true;
      --o;
    } else if (drops_output[(r - 1) * width + o - 1]) {
      --o;
    } else {
      --r;
    }
  }
}

// Of the reference's words that any of the output's sentences has in a longest common subsequence.
// No word counts more often than the output has it.
double subsequence_f1(const Summary& output, const Summary& reference) {
  std::u32string common;
  for (const std::u32string& wanted : reference.lines) {
    std::vector<bool> marks(wanted.size());
    for (const std::u32string& written : output.lines) mark_common(written, wanted, marks);
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (marks[i]) common += wanted[i];
    }
  }
  Overlap overlap = ngram_overlap(output.words, common, 1);
  overlap.reference = std::ssize(reference.words);
  return overlap.f1();
}

Summary as_one_line(const Summary& summary) { return {summary.words, {summary.words}}; }

std::unique_ptr<icu::BreakIterator> sentence_breaks() {
  UErrorCode status = U_ZERO_ERROR;
  // With this keyword, English abbreviations such as Mr. end no sentence.
  std::unique_ptr<icu::BreakIterator> breaks(
      icu::BreakIterator::createSentenceInstance(icu::Locale("en@ss=standard"), status));
  if (U_FAILURE(status) != 0) throw std::runtime_error(cat("ICU: ", u_errorName(status)));
  return breaks;
}

}  // namespace

void Rouge::add(std::string_view output, std::string_view reference) {
  Symbols<std::string> symbols;
  const Summary written = summary_of(output, symbols);
  const Summary wanted = summary_of(reference, symbols);
  sums_["rouge1"] += ngram_overlap(written.words, wanted.words, 1).f1();
  sums_["rouge2"] += ngram_overlap(written.words, wanted.words, 2).f1();
  sums_["rougeL"] += subsequence_f1(as_one_line(written), as_one_line(wanted));
  sums_["rougeLsum"] += subsequence_f1(written, wanted);
  ++examples_;
}

void Rouge::merge(const Rouge& other) {
  for (const auto& [name, sum] : other.sums_) sums_[name] += sum;
  examples_ += other.examples_;
}

std::map<std::string, double> Rouge::scores() const {
  std::map<std::string, double> means = sums_;
  for (auto& [name, score] : means) score *= ratio(100, examples_);
  return means;
}

std::string one_sentence_a_line(std::string_view text) {
  thread_local const auto breaks = sentence_breaks();
  const auto units = icu::UnicodeString::fromUTF8(text);
  breaks->setText(units);
  std::vector<std::string> sentences;
  for (int32_t start = 0, end = breaks->next(); end != icu::BreakIterator::DONE;
       start = end, end = breaks->next()) {
    icu::UnicodeString sentence(units, start, end - start);
    if (sentence.trim().length() > 0) sentence.toUTF8String(sentences.emplace_back());
  }
  return join(sentences, "\n");
}

}  // namespace quadriga

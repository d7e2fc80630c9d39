#include <algorithm>

#include "quadriga/base/strings.h"
#include "quadriga/text/aligned_text.h"
#include "quadriga/text/subword_model.h"

namespace quadriga::tokenization {
namespace {

// How much less an unknown character scores than the rarest token.
constexpr double kUnknownPenalty = 10;

// The last token of the best way to spell a word up to some byte.
struct Step {
  double score = 0;
  uint32_t start = 0;
  int32_t id = -1;  // -1 while there is no way
};

// The split whose scores have the largest sum, by Viterbi's algorithm.
class Unigram final : public SubwordModel {
 public:
  explicit Unigram(const Spec& spec)
      : SubwordModel(spec.at("vocab")), byte_fallback_(spec.flag("byte_fallback", false)) {
    for (const Spec& item : spec.at("vocab").items()) scores_.push_back(item.at(1).number());
    unknown_score_ = std::ranges::min(scores_) - kUnknownPenalty;
    const std::optional<Spec> unknown = spec.find("unk_id");
    if (!unknown) spec.refuse("a Unigram model without an unk_id");
    unknown_ = unknown->id();
    if (unknown_ >= entry_count()) {
      unknown->fail(cat("expected an id below ", entry_count(), ", found ", unknown_));
    }
    set_unknown_id(unknown_);
  }

  void split(std::string_view word, std::vector<Subword>& out) const override {
    thread_local std::vector<Step> steps;
    search(word, steps);
    const auto first = static_cast<ptrdiff_t>(out.size());
    for (auto end = static_cast<uint32_t>(word.size()); end > 0; end = out.back().range.begin) {
      ByteRange range{steps[end].start, end};
      if (steps[end].id != unknown_) {
        out.push_back({steps[end].id, range});
        continue;
      }
      while (steps[range.begin].id == unknown_) range.begin = steps[range.begin].start;
      const std::optional<int32_t> known = find(slice(word, range));
      std::vector<int32_t> ids = byte_ids(byte_fallback_ && !known ? slice(word, range) : "");
      if (ids.empty()) ids.push_back(known.value_or(unknown_));
      for (; !ids.empty(); ids.pop_back()) out.push_back({ids.back(), range});
    }
    std::reverse(out.begin() + first, out.end());
  }

 private:
  void search(std::string_view word, std::vector<Step>& steps) const {
    steps.assign(word.size() + 1, {});
    for (uint32_t at = 0, next = 0; at < word.size(); at = next) {
      next = after(word, at);
      const auto offer = [&](uint32_t end, int32_t id, double score) {
        score += steps[at].score;
        if (steps[end].id < 0 || score > steps[end].score) steps[end] = {score, at, id};
      };
      bool is_token = false;
      trie().for_each_prefix(word.substr(at), [&](uint32_t length, int32_t id) {
        offer(at + length, id, scores_[id]);
        is_token |= at + length == next;
      });
      if (!is_token) offer(next, unknown_, unknown_score_);
    }
  }

  std::vector<double> scores_;
  double unknown_score_ = 0;
  int32_t unknown_ = 0;
  bool byte_fallback_;
};

}  // namespace

std::unique_ptr<const SubwordModel> make_unigram(const Spec& spec) {
  return std::make_unique<Unigram>(spec);
}

}  // namespace quadriga::tokenization

#pragma once

#include <cstdint>
#include <vector>

#include "quadriga/nn/search/prompt.h"
#include "quadriga/nn/search/settings.h"

namespace quadriga::search {

struct Beam {
  std::vector<int32_t> ids;  // the prompt, then the new tokens
  float score = 0;           // the sum of the new tokens' scores
  int64_t parent = 0;        // among the prompt's beams of the step before
};

// One token that could follow a beam.
struct Candidate {
  int64_t beam = 0;
  int32_t token = 0;
  float score = 0;      // the beam's, with the token's added
  double priority = 0;  // which candidates make the short list: the score, or a random draw
};

// How many candidates a prompt weighs at each step: enough to fill its beams if all of them end.
int64_t short_list_size(const SearchSettings& settings);

// The texts of one prompt, growing and finished. Greedy search and sampling have one beam.
class Beams {
 public:
  explicit Beams(Prompt prompt);

  const Prompt& prompt() const { return prompt_; }
  // Best first, and all of one length. Empty once the prompt is done.
  const std::vector<Beam>& running() const { return running_; }

  void extend(const SearchSettings& settings, std::vector<Candidate> candidates);
  const Generated& best() const;

 private:
  struct Finished {
    Generated text;
    float score = 0;  // with the length penalty
  };

  void finish(const SearchSettings& settings, const Candidate& last, bool hit_limit);
  bool is_settled(const SearchSettings& settings, int64_t new_tokens) const;

  Prompt prompt_;
  std::vector<Beam> running_;
  std::vector<Finished> finished_;  // best first; at most num_beams
};

}  // namespace quadriga::search

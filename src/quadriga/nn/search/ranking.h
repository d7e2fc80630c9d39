#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace quadriga::search {

struct Ranked {
  int32_t token = 0;
  float score = 0;
};

// Each row's tokens from the best down, and the lower id first among equals. Only the head of each
// row comes to the host. A row that is read further is fetched again, so the depth that was
// expected changes the speed and never the answer.
class Ranking {
 public:
  // scores: [rows, vocabulary], which must not change while this is in use.
  Ranking(const at::Tensor& scores, int64_t expected_depth);

  // Nothing past the last token that scores above minus infinity, or in a row with a NaN.
  std::optional<Ranked> at(int64_t row, int64_t rank);

 private:
  struct Head {
    std::vector<Ranked> tokens;
    int64_t fetched = 0;
    bool is_whole = false;
  };

  void fetch(int64_t first_row, int64_t rows, int64_t count);

  at::Tensor scores_;
  std::vector<Head> heads_;
};

}  // namespace quadriga::search

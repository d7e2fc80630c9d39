#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "quadriga/text/spec.h"
#include "quadriga/text/tokenizer.h"

namespace quadriga::tokenization {

// One place in a template: a text, or special tokens.
struct Slot {
  std::optional<int> text;  // 0 or 1
  std::vector<int32_t> ids;
  int32_t type_id = 0;

  bool operator==(const Slot&) const = default;
};

// Leaves the spaces at a byte-level token's ends out of its offsets.
struct OffsetTrimmer {
  // A single space before a text's first token was put there by the pre-tokeniser.
  bool prefixed;

  // `range` is the token's place in `input`.
  void trim(std::string_view token, bool is_first, std::string_view input, ByteRange& range) const;
};

// Every post-processor comes down to two templates and the trimming of offsets.
struct PostProcessor {
  std::vector<Slot> single = {{.text = 0}};
  std::vector<Slot> pair = {{.text = 0}, {.text = 1, .type_id = 1}};
  std::vector<OffsetTrimmer> trimmers;
};

// `find` gives the ids of the tokens that a template names without listing them.
using FindToken = std::function<std::optional<int32_t>(std::string_view)>;
PostProcessor make_post_processor(const Spec& spec, const FindToken& find, int64_t vocab_size);

}  // namespace quadriga::tokenization

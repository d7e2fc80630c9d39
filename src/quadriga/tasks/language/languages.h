#pragma once

#include "quadriga/tasks/pretrained.h"

namespace quadriga::language {

// The languages of a run: as the tokenizer spells them, if it has codes, and else as given.
struct Languages {
  std::string source, target;
  std::vector<std::string> assumed;  // the options whose values are the tokenizer's

  // Each that is not given is the `trained` model's. A summary is in its source's language.
  static Languages choose(const Tokenizer& tokenizer, const Languages& given,
                          const Languages& trained, bool translates);

  // Whether a run in these goes another way than the `trained` model did.
  bool depart_from(const Languages& trained) const;
};

// The special tokens round a pair of texts, the same in training, in generation and in the export.
struct Frames {
  Tokenizer::Frame source, target;
  int32_t start = 0;                    // the decoder's first input
  std::optional<int32_t> forced_first;  // the target's language, where its text starts with that

  static Frames of(const Pretrained& model, const Languages& languages, int32_t end_token,
                   std::optional<int32_t> start_token);
};

// Among `columns`, those that are named for the source's language and the target's. Each is empty
// if there is none. In {"translation": {...}} records with two, one language settles both.
std::pair<std::string, std::string> translation_columns(const std::vector<std::string>& columns,
                                                        const Languages& languages,
                                                        const Tokenizer& tokenizer,
                                                        const std::string& file);

}  // namespace quadriga::language

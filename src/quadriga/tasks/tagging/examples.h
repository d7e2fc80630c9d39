#pragma once

#include <memory>
#include <string>

#include "quadriga/data/example.h"
#include "quadriga/tasks/tagging/labels.h"
#include "quadriga/tasks/tagging/windows.h"

namespace quadriga::tagging {

// What an Example of this task holds: a whole sentence, with all its windows. So a CRF sees the
// whole sentence, and each sentence is answered once.
struct EncodedSentence {
  std::shared_ptr<const std::string> file;
  Sentence sentence;
  Windows windows;
  // The words that are in the loss, and their labels. A word whose tag the model lacks is not, and
  // under a CRF neither is the rest of its sentence.
  std::vector<int32_t> loss_words;
  std::vector<int32_t> loss_tags;
};

inline const EncodedSentence& encoded(const Example& example) {
  return example.data.object<EncodedSentence>();
}

struct SentenceEncoder {
  // All of a sentence's activations are held at once. For training, a longer one is cut into
  // several examples, between spans.
  static constexpr int64_t kMostTrainingTokens = 4096;
  static constexpr int64_t kMostTokens = 65536;

  const Tokenizer& tokenizer;
  const Labels& labels;
  Windowing windowing;
  bool crf = false;
  int threads = 1;

  // Logs what needed windows or cutting.
  std::unique_ptr<ExampleList> encode(const std::string& file, std::vector<Sentence> sentences,
                                      bool for_training) const;
};

}  // namespace quadriga::tagging

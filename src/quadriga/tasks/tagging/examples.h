#pragma once

#include <memory>
#include <string>

#include "quadriga/data/example.h"
#include "quadriga/tasks/forms/page_view.h"
#include "quadriga/tasks/tagging/labels.h"
#include "quadriga/tasks/tagging/windows.h"

namespace quadriga::tagging {

// What an Example of this task holds: a whole sentence, with all its windows. So a CRF sees the
// whole sentence, and each sentence is answered once.
struct EncodedSentence {
  std::shared_ptr<const std::string> file;
  Sentence sentence;
  Windows windows;
  forms::PageView view;
  // The words that are in the loss, and their labels. A word whose tag the model lacks is not, and
  // under a CRF neither is the rest of its sentence.
  std::vector<int32_t> loss_words;
  std::vector<int32_t> loss_tags;
  int64_t erased_words = 0;  // of the whole sentence, in its first part
};

inline const EncodedSentence& encoded(const Example& example) {
  return example.data.object<EncodedSentence>();
}

struct Tokens {
  std::vector<int32_t> ids;
  std::vector<int32_t> firsts;  // of each word, and then the end
  int64_t erased_words = 0;
};

// A word that the normaliser erases, such as a lone U+200B, still needs a row to carry its tag. It
// gets the unknown token.
Tokens tokenise(const Tokenizer& tokenizer, const Sentence& sentence, const std::string& file);

// For a message.
std::string place_of(const Sentence& sentence, const std::string& file);

// A page's words, in the order of its file, with IOB2 tags if it has labels. "other" is O.
Sentence sentence_of(std::shared_ptr<const FormPage> page, int64_t number);

// Counts what needed windows, cutting or an unknown token.
struct EncodingTally {
  int64_t windowed = 0;
  int64_t cut = 0;
  int64_t erased_words = 0;

  void add(const std::vector<EncodedSentence>& parts);
  void report(const std::string& file) const;
};

struct SentenceEncoder {
  // All of a sentence's activations are held at once. For training, a longer one is cut into
  // several examples, between spans.
  static constexpr int64_t kMostTrainingTokens = 4096;
  static constexpr int64_t kMostTokens = 65536;

  const Tokenizer& tokenizer;
  const StackSpec& model;
  const Labels& labels;
  Windowing windowing;
  bool crf = false;
  bool for_training = false;
  std::shared_ptr<const std::string> file;

  // The sentence's examples: one, unless it is cut.
  std::vector<EncodedSentence> encode(Sentence sentence) const;
};

// How many examples a training sentence of `file` makes.
int64_t training_parts(const Tokenizer& tokenizer, const Sentence& sentence,
                       const std::string& file);

Example example_of(EncodedSentence part);

}  // namespace quadriga::tagging

#pragma once

#include "quadriga/data/stream.h"
#include "quadriga/tasks/forms/options.h"
#include "quadriga/tasks/tagging/examples.h"

namespace quadriga::tagging {

// One of a run's files on its way to examples: held in memory, or streamed.
class Split {
 public:
  struct Use {
    std::optional<int64_t> max_samples;
    bool for_training = false;
    bool holds_pipe = false;  // whole, as if it were a file
    bool repeatedly = false;  // whether a pipe that is short enough to be held is read again
    bool needs_all = false;  // whether a streamed file's length and tags must be known at the start
    int64_t buffer_size = 1;
  };

  // Reads all of a file that is held, and the start of a stream.
  Split(Input input, TaggedFormat format, const Use& use, const Tokenizer& tokenizer);

  // Pages, which are always held.
  Split(Input input, const forms::Pages& pages, const Use& use);

  std::string file() const { return input_.path(); }

  // What is known before training: every sentence, or the first of a stream and, if it was read
  // through, the first to have each tag.
  const std::vector<Sentence>& known() const { return known_; }
  bool knows_all_tags() const { return !reader_ || size_; }
  std::string fingerprint() const;

  // The encoder's tokenizer and labels outlive the result. In a training stream, a tag that is not
  // a label is a UserError when its row comes.
  std::unique_ptr<ExampleSource> examples(const SentenceEncoder& encoder, int threads) &&;

 private:
  std::shared_ptr<TaggedReader> open_reader() const;
  void read_through(const Tokenizer& tokenizer);
  size_t sample_size() const;
  size_t most_sentences() const { return use_.max_samples.value_or(INT64_MAX); }

  Input input_;
  TaggedFormat format_;
  Use use_;
  std::shared_ptr<TaggedReader> reader_;  // null once the input is held whole
  std::vector<Sentence> known_;
  Sentence longest_;  // past the first, of a stream that was read through
  std::optional<int64_t> size_;
};

}  // namespace quadriga::tagging

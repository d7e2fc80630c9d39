#include "quadriga/tasks/tagging/split.h"

#include <deque>
#include <ranges>
#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"

namespace quadriga::tagging {
namespace {

// Enough to tell the tag scheme by, however small the shuffle buffer is.
constexpr int64_t kFewestSampled = 1000;

void add_sentence(Hasher& hasher, const Sentence& sentence) {
  for (const std::string& word : sentence.words) hasher.add(word);
  for (const std::string& tag : sentence.tags) hasher.add(tag);
  hasher.add(sentence.page ? sentence.page->fingerprint : "");
}

std::unique_ptr<ExampleSource> encode_all(std::vector<Sentence> sentences,
                                          const SentenceEncoder& encoder, int threads) {
  report_odd_tags(*encoder.file, sentences, encoder.labels);
  std::vector<std::vector<EncodedSentence>> all(sentences.size());
  for_each_index(sentences.size(), threads,
                 [&](size_t index) { all[index] = encoder.encode(std::move(sentences[index])); });
  auto examples = std::make_unique<ExampleList>();
  EncodingTally tally;
  for (std::vector<EncodedSentence>& parts : all) {
    tally.add(parts);
    for (EncodedSentence& part : parts) examples->add(example_of(std::move(part)));
  }
  tally.report(*encoder.file);
  return examples;
}

// One pass over a stream, as a cursor.
struct StreamPass {
  SentenceEncoder encoder;
  std::shared_ptr<TaggedReader> reader;
  std::deque<Sentence> taken;  // from the reader already
  size_t left = 0;             // of --max_train_samples and the like
  bool reports = false;

  std::deque<EncodedSentence> parts;
  EncodingTally tally;
  std::set<std::string> unknown_tags;

  std::optional<Example> operator()() {
    if (parts.empty() && !encode_next()) return std::nullopt;
    Hasher hasher;
    add_sentence(hasher, parts.front().sentence);
    Example example = example_of(std::move(parts.front()));
    example.hash = hasher.number();
    parts.pop_front();
    return example;
  }

  std::optional<Sentence> next_sentence() {
    if (left == 0) return std::nullopt;
    --left;
    if (taken.empty()) return reader->next();
    Sentence sentence = std::move(taken.front());
    taken.pop_front();
    return sentence;
  }

  bool encode_next() {
    std::optional<Sentence> sentence = next_sentence();
    if (!sentence) {
      if (!std::exchange(reports, false)) return false;
      log::info(reader->account());
      tally.report(*encoder.file);
      return false;
    }
    check_tags(*sentence);
    std::vector<EncodedSentence> encoded = encoder.encode(std::move(*sentence));
    tally.add(encoded);
    std::ranges::move(encoded, std::back_inserter(parts));
    return true;
  }

  void check_tags(const Sentence& sentence) {
    for (const std::string& tag : sentence.tags) {
      if (encoder.labels.id(tag)) continue;
      if (encoder.for_training)
        refuse_unknown_tag(*encoder.file, sentence.line, tag, encoder.labels.names());
      if (reports && unknown_tags.size() < kMostLabels && unknown_tags.insert(tag).second) {
        report_odd_tags(*encoder.file, {{.tags = {tag}, .line = sentence.line}}, encoder.labels);
      }
    }
  }
};

}  // namespace

Split::Split(Input input, TaggedFormat format, const Use& use, const Tokenizer& tokenizer)
    : input_(std::move(input)), format_(std::move(format)), use_(use), reader_(open_reader()) {
  const bool held = !input_.is_stream() || (input_.is_pipe() && use.holds_pipe);
  known_ = reader_->take(held ? SIZE_MAX : sample_size());
  if (held) {
    log::info(std::exchange(reader_, nullptr)->account());
  } else if (use.needs_all && !input_.is_pipe()) {
    log::info(cat(file(), ": counting its sentences"));
    read_through(tokenizer);
  }
}

Split::Split(Input input, const forms::Pages& pages, const Use& use)
    : input_(std::move(input)), use_(use) {
  for (const auto& page : pages) known_.push_back(sentence_of(page, std::ssize(known_) + 1));
}

// A file that will be read through anyway is surveyed whole, as if it were held.
std::shared_ptr<TaggedReader> Split::open_reader() const {
  const bool whole = !input_.is_pipe() && (use_.needs_all || !use_.for_training);
  return std::make_shared<TaggedReader>(whole ? input_.whole() : input_, format_);
}

size_t Split::sample_size() const { return std::max(use_.buffer_size, kFewestSampled); }

void Split::read_through(const Tokenizer& tokenizer) {
  const std::string name = file();
  std::set<std::string> tags;
  size_t sentences = 0;
  size_ = 0;
  const auto has_new_tag = [&](const Sentence& sentence) {
    if (sentences++ < most_sentences()) {
      *size_ += training_parts(tokenizer, sentence, name);
      if (sentences > kFewestSampled && sentence.words.size() > longest_.words.size())
        longest_ = sentence;
    }
    const size_t before = tags.size();
    if (before <= kMostLabels) tags.insert(sentence.tags.begin(), sentence.tags.end());
    return tags.size() > before;
  };
  for (const Sentence& sentence : known_) has_new_tag(sentence);
  while (std::optional<Sentence> sentence = reader_->next()) {
    if (has_new_tag(*sentence)) known_.push_back(std::move(*sentence));
  }
}

std::string Split::fingerprint() const {
  Hasher hasher;
  if (reader_) hasher.add(cat(use_.buffer_size, " ", most_sentences()));
  if (reader_ && !input_.is_pipe()) hasher.add(hash_file(input_.file()));
  // Of a stream, as much as is known whether it was counted or not.
  const size_t count =
      std::min({known_.size(), most_sentences(), reader_ ? sample_size() : SIZE_MAX});
  for (size_t i = 0; i < count; ++i) add_sentence(hasher, known_[i]);
  return hasher.hex();
}

std::unique_ptr<ExampleSource> Split::examples(const SentenceEncoder& encoder, int threads) && {
  const bool is_short = known_.size() < sample_size() || most_sentences() <= known_.size();
  if (use_.max_samples && (reader_ || known_.size() > most_sentences())) {
    log::info(
        cat(file(), ": using the first ",
            counted(*use_.max_samples, !known_.empty() && known_[0].page ? "page" : "sentence")));
    known_.resize(std::min(known_.size(), most_sentences()));
  }
  if (!reader_) return encode_all(std::move(known_), encoder, threads);

  // A file is opened again for each pass. A pipe goes on from what was taken, which is all that a
  // short one holds.
  const bool repeats = !input_.is_pipe() || (use_.repeatedly && is_short);
  ExampleList sample;
  const auto add = [&](const Sentence& sentence) {
    for (EncodedSentence& part : encoder.encode(sentence)) sample.add(example_of(std::move(part)));
  };
  std::ranges::for_each(known_ | std::views::take(kFewestSampled), add);
  if (!longest_.words.empty()) add(longest_);
  if (!input_.is_pipe()) known_.clear();
  const ExampleStream::Shape shape{size_, repeats, use_.buffer_size};
  auto open = [encoder, split = std::move(*this),
               reports = true]() mutable -> ExampleSource::Cursor {
    return StreamPass{encoder,
                      split.input_.is_pipe() ? split.reader_ : split.open_reader(),
                      {split.known_.begin(), split.known_.end()},
                      split.most_sentences(),
                      std::exchange(reports, false)};
  };
  return std::make_unique<ExampleStream>(std::move(open), shape, std::move(sample));
}

}  // namespace quadriga::tagging

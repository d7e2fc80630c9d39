#include "quadriga/tasks/tagging/examples.h"

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga::tagging {
namespace {

// Where the training example that starts at word `begin` ends: before the last O that fits or, if
// there is none in its second half, before the last word that fits.
size_t end_of_part(const Sentence& sentence, const Tokens& tokens, size_t begin) {
  const auto beyond = std::ranges::upper_bound(
      tokens.firsts, tokens.firsts[begin] + SentenceEncoder::kMostTrainingTokens);
  const size_t most = std::max<size_t>(beyond - tokens.firsts.begin() - 1, begin + 1);
  if (most >= sentence.words.size()) return sentence.words.size();
  for (size_t end = most; end > (begin + most) / 2; --end) {
    if (sentence.tags[end] == "O") return end;
  }
  return most;
}

template <class T>
std::vector<T> take(std::vector<T>& items, size_t begin, size_t end) {
  if (items.empty()) return {};
  const auto first = std::make_move_iterator(items.begin());
  return {first + static_cast<std::ptrdiff_t>(begin), first + static_cast<std::ptrdiff_t>(end)};
}

// Moves words [begin, end) out of `whole`.
EncodedSentence encode_part(const SentenceEncoder& encoder, Sentence& whole, Tokens& tokens,
                            size_t begin, size_t end) {
  EncodedSentence part{.file = encoder.file, .erased_words = begin == 0 ? tokens.erased_words : 0};
  part.sentence = {take(whole.words, begin, end), take(whole.tags, begin, end), whole.line,
                   whole.page};
  std::vector<int32_t> firsts = take(tokens.firsts, begin, end);
  for (int32_t& first : firsts) first -= tokens.firsts[begin];
  part.windows = cut_windows(take(tokens.ids, tokens.firsts[begin], tokens.firsts[end]), firsts,
                             encoder.windowing);
  if (const auto& page = whole.page) {
    part.view = forms::view_of(*page, std::span(page->words).subspan(begin), firsts, part.windows,
                               encoder.windowing, encoder.model);
  }

  const std::vector<std::string>& tags = part.sentence.tags;
  for (int32_t word = 0; word < std::ssize(tags); ++word) {
    if (const std::optional<int64_t> id = encoder.labels.id(tags[word])) {
      part.loss_words.push_back(word);
      part.loss_tags.push_back(static_cast<int32_t>(*id));
    }
  }
  if (encoder.crf && part.loss_words.size() < tags.size()) part.loss_words = part.loss_tags = {};
  return part;
}

}  // namespace

Tokens tokenise(const Tokenizer& tokenizer, const Sentence& sentence, const std::string& file) {
  const Encoding encoding = tokenizer.encode_words(sentence.words, {.add_special_tokens = false});
  Tokens tokens;
  size_t next = 0;
  for (int32_t word = 0; word < std::ssize(sentence.words); ++word) {
    tokens.firsts.push_back(static_cast<int32_t>(tokens.ids.size()));
    for (; next < encoding.ids.size() && encoding.word_ids[next] == word; ++next) {
      tokens.ids.push_back(encoding.ids[next]);
    }
    if (std::ssize(tokens.ids) > tokens.firsts.back()) continue;
    const std::optional<int32_t> unknown = tokenizer.unknown_id();
    if (!unknown) {
      throw UserError(cat(place_of(sentence, file), ": the word ", quote(sentence.words[word]),
                          " gives no token, and the tokenizer has no unknown token"),
                      "Remove the word.");
    }
    tokens.ids.push_back(*unknown);
    ++tokens.erased_words;
  }
  tokens.firsts.push_back(static_cast<int32_t>(tokens.ids.size()));
  if (std::ssize(tokens.ids) <= SentenceEncoder::kMostTokens) return tokens;
  throw UserError(cat(place_of(sentence, file), ": this sentence has ",
                      counted(std::ssize(tokens.ids), "token"), "; the limit is ",
                      SentenceEncoder::kMostTokens),
                  "Split it: a blank line, or a new record, ends a sentence.");
}

std::string place_of(const Sentence& sentence, const std::string& file) {
  return sentence.page ? sentence.page->origin : cat(file, ":", sentence.line);
}

Sentence sentence_of(std::shared_ptr<const FormPage> page, int64_t number) {
  Sentence sentence{.line = number};
  for (const FormWord& word : page->words) sentence.words.push_back(word.text);
  for (const FormEntity& entity : page->entities) {
    std::string type = entity.label;
    for (char& c : type) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    const bool is_outside = type == "OTHER" || type == "O";
    for (size_t word = entity.begin; word < entity.end && page->has_labels; ++word) {
      sentence.tags.push_back(is_outside ? "O" : (word == entity.begin ? "B-" : "I-") + type);
    }
  }
  sentence.page = std::move(page);
  return sentence;
}

void EncodingTally::add(const std::vector<EncodedSentence>& parts) {
  windowed += parts.front().windows.lengths.size() > 1 ? 1 : 0;
  cut += parts.size() > 1 ? 1 : 0;
  erased_words += parts.front().erased_words;
}

void EncodingTally::report(const std::string& file) const {
  const auto note = [&](int64_t count, const char* noun, const std::string& what) {
    if (count > 0) log::info(cat(file, ": ", counted(count, noun), " ", what));
  };
  note(windowed, "long sentence", "will go through overlapping windows");
  note(cut, "sentence",
       cat("of over ", SentenceEncoder::kMostTrainingTokens, " tokens will train in parts"));
  note(erased_words, "word", "that the tokenizer erases will be read as its unknown token");
}

std::vector<EncodedSentence> SentenceEncoder::encode(Sentence sentence) const {
  Tokens tokens = tokenise(tokenizer, sentence, *file);
  std::vector<EncodedSentence> parts;
  size_t begin = 0;
  do {
    const size_t end = for_training ? end_of_part(sentence, tokens, begin) : sentence.words.size();
    parts.push_back(encode_part(*this, sentence, tokens, begin, end));
    begin = end;
  } while (begin < sentence.words.size());
  return parts;
}

int64_t training_parts(const Tokenizer& tokenizer, const Sentence& sentence,
                       const std::string& file) {
  // Normalising can lengthen text, but no byte becomes this many tokens.
  constexpr int64_t kMostTokensForByte = 12;
  int64_t bytes = 0;
  for (const std::string& word : sentence.words) bytes += std::ssize(word) + 1;
  if (bytes * kMostTokensForByte <= SentenceEncoder::kMostTrainingTokens) return 1;

  const Tokens tokens = tokenise(tokenizer, sentence, file);
  int64_t parts = 0;
  for (size_t begin = 0; begin < sentence.words.size(); ++parts) {
    begin = end_of_part(sentence, tokens, begin);
  }
  return parts;
}

Example example_of(EncodedSentence part) {
  const int64_t tokens = std::ssize(part.windows.ids) + part.view.image_rows;
  return {.tokens = tokens,
          .data = Value::opaque(std::make_shared<const EncodedSentence>(std::move(part)))};
}

}  // namespace quadriga::tagging

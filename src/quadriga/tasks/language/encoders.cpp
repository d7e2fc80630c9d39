#include "quadriga/tasks/language/encoders.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"

namespace quadriga::language {
namespace {

class Blocks {
 public:
  Blocks(DocumentEncoder encoder, ExampleSource::Cursor documents)
      : encoder_(std::move(encoder)), documents_(std::move(documents)) {}

  std::optional<Example> operator()() {
    while (has_more()) {
      Text block{.origin = text_of(*document_).origin};
      Hasher hasher;
      std::vector<int32_t> run;
      int64_t tokens = 0;
      for (; tokens < encoder_.causal.block_size && has_more(); ++tokens) {
        if (next_ == 0) hasher.add(cat(document_->hash));
        if (next_ == 0 && !encoder_.is_line) close(run, block);
        run.push_back(text_of(*document_).inputs[next_++]);
      }
      close(run, block);
      if (block.targets.empty()) continue;
      Example example = encoder_.causal.maker.example(std::move(block), tokens);
      example.hash = hasher.number();
      return example;
    }
    return std::nullopt;
  }

 private:
  bool has_more() {
    while (!ended_ && (!document_ || next_ == text_of(*document_).inputs.size())) {
      document_ = documents_();
      ended_ = !document_;
      next_ = 0;
    }
    return !ended_;
  }

  static void close(std::vector<int32_t>& run, Text& block) {
    if (run.size() > 1) {
      block.inputs.append_range(std::span(run).first(run.size() - 1));
      block.targets.append_range(std::span(run).subspan(1));
      block.lengths.push_back(static_cast<int32_t>(run.size() - 1));
    }
    run.clear();
  }

  DocumentEncoder encoder_;
  ExampleSource::Cursor documents_;
  std::optional<Example> document_;
  size_t next_ = 0;
  bool ended_ = false;
};

}  // namespace

std::vector<int32_t> PairEncoder::framed(const std::string& text, Side side,
                                         Encoded& encoded) const {
  const bool is_source = side == Side::kSource;
  const Tokenizer::Frame& frame = is_source ? frames.source : frames.target;
  const int64_t longest = is_source ? longest_source : longest_target;
  std::vector<int32_t> ids = frame.before;
  ids.append_range(maker.pretrained->tokenizer().encode(text, {false, side}).ids);
  if (const size_t room = longest - frame.after.size(); ids.size() > room) {
    ids.resize(room);
    encoded.notes.push_back(cat("cut to the --max_", is_source ? "source" : "target", "_length of ",
                                counted(longest, "token")));
  }
  ids.append_range(frame.after);
  return ids;
}

Encoded PairEncoder::operator()(const Row& row, const std::string& place) const {
  Encoded encoded;
  Text text{.origin = place};
  text.source = framed(prefix + row.values[0].get<std::string>(), Side::kSource, encoded);
  if (!row.values[1].is_null()) {
    const auto& target = row.values[1].get_ref<const std::string&>();
    if (target.empty()) encoded.notes.emplace_back("with an empty target");
    text.targets = framed(target, Side::kTarget, encoded);
    text.inputs = {frames.start};
    text.inputs.append_range(std::span(text.targets).first(text.targets.size() - 1));
    if (generates) text.reference = target;
  }
  if (generates) text.prompt = maker.prompt({frames.start}, text.source);
  const int64_t tokens = std::ssize(text.source) + std::ssize(text.targets);
  encoded.example = maker.example(std::move(text), tokens);
  return encoded;
}

std::string Causal::note_on_cut(bool keeps_targets) const {
  return cat(keeps_targets ? "cut to" : "not in the loss, since the prompt fills",
             " the --block_size of ", counted(block_size, "token"));
}

Prompt Causal::prompt(std::vector<int32_t> ids, const std::string& place) const {
  if (ids.empty()) ids = {end};
  const int64_t longest = maker.pretrained->architecture().last().positions.longest;
  if (std::ssize(ids) < longest) return maker.prompt(std::move(ids));
  throw UserError(cat(place, ": the prompt has ", counted(std::ssize(ids), "token"),
                      ", and the model has positions for ", longest),
                  "Shorten it, to leave room for an answer.");
}

// Prompt and completion are tokenised as one text, since a token may span both. Such a token is the
// completion's.
Encoded CompletionEncoder::operator()(const Row& row, const std::string& place) const {
  const Pretrained& model = *causal.maker.pretrained;
  const auto& prompt = row.values[0].get_ref<const std::string&>();
  Encoded encoded;
  Text text{.origin = place};
  // A first token cannot be predicted, so a text without a prompt follows an end token.
  const std::vector<int32_t> before =
      prompt.empty() && causal.before.empty() ? std::vector{causal.end} : causal.before;
  std::vector<int32_t> ids = before;
  if (!row.values[1].is_null()) {
    const auto& completion = row.values[1].get_ref<const std::string&>();
    const Encoding both = model.tokenizer().encode(prompt + completion, {false});
    const auto past = std::ranges::find_if(
        both.offsets, [&](const ByteRange& range) { return range.end > prompt.size(); });
    const int64_t first = std::max<int64_t>(std::ssize(ids) + (past - both.offsets.begin()), 1);
    ids.append_range(both.ids);
    if (ids.empty() || ids.back() != causal.end || std::ssize(ids) <= first)
      ids.push_back(causal.end);
    if (std::ssize(ids) > causal.block_size) {
      ids.resize(causal.block_size);
      encoded.notes.push_back(causal.note_on_cut(first < causal.block_size));
    }
    if (first < std::ssize(ids)) {
      text.inputs.assign(ids.begin(), ids.end() - 1);
      text.targets.assign(ids.begin() + first, ids.end());
    }
    if (generates) text.reference = completion;
  }
  if (for_training && text.targets.empty()) return encoded;
  int64_t tokens = std::ssize(ids);
  if (generates) {
    ids = before;
    // In training, that space became part of the completion's first token.
    text.prompt_lost_space = prompt.size() > 1 && prompt.ends_with(' ');
    const std::string_view start(prompt.data(), prompt.size() - (text.prompt_lost_space ? 1 : 0));
    ids.append_range(model.tokenizer().encode(start, {false}).ids);
    text.prompt = causal.prompt(std::move(ids), place);
    tokens = std::max(tokens, std::ssize(text.prompt->ids));
  }
  encoded.example = causal.maker.example(std::move(text), tokens);
  return encoded;
}

Encoded DocumentEncoder::operator()(const Row& row, const std::string& place) const {
  const auto& words = row.values[0].get_ref<const std::string&>();
  if (words.empty() && !is_line) return {.notes = {"skipped for having no text"}};
  Text text{.origin = place};
  if (!is_line || row.line == 1) text.inputs = causal.before;
  const Tokenizer& tokenizer = causal.maker.pretrained->tokenizer();
  text.inputs.append_range(tokenizer.encode(is_line ? words + "\n" : words, {false}).ids);
  if (!is_line && (text.inputs.empty() || text.inputs.back() != causal.end)) {
    text.inputs.push_back(causal.end);
  }
  return {causal.maker.example(std::move(text), 0)};
}

ExampleSource::Cursor DocumentEncoder::blocks(ExampleSource::Cursor documents) const {
  return [blocks = std::make_shared<Blocks>(*this, std::move(documents))] { return (*blocks)(); };
}

}  // namespace quadriga::language

#include "quadriga/text/tokenizer.h"

#include <algorithm>
#include <array>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/decoder.h"
#include "quadriga/text/description.h"
#include "quadriga/text/post_processor.h"
#include "quadriga/text/pre_tokenizer.h"

namespace quadriga {

using namespace tokenization;

namespace {

// Positions have 32 bits, and a normal form can be 11 times as long as its text.
constexpr size_t kMaxTextBytes = size_t{128} << 20;

void check_text(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw UserError(
        cat("the text ", quote(text), " has ", counted(static_cast<int64_t>(text.size()), "byte"),
            "; the most is 128 MiB"),
        "Split it into shorter texts.");
  }
  if (const size_t length = well_formed_length(text); length < text.size()) {
    throw UserError(cat("the text ", quote(repaired(text)), " is not valid UTF-8 at byte ", length),
                    "Convert it to UTF-8.");
  }
}

struct Token {
  int32_t id;
  int32_t word;
  ByteRange range;
};

// The buffers of one thread. They keep their capacity from text to text.
struct Workspace {
  std::array<std::vector<Token>, 2> texts;
  AlignedText normalized;
  Words words;
  std::vector<Subword> subwords;
};

Workspace& empty_workspace() {
  thread_local Workspace workspace;
  for (std::vector<Token>& tokens : workspace.texts) tokens.clear();
  return workspace;
}

Encoding fill(const std::vector<Slot>& slots, const Workspace& workspace, EncodeOptions options) {
  size_t most = 0;
  for (const Slot& slot : slots) {
    most += slot.text ? workspace.texts[*slot.text].size() : slot.ids.size();
  }
  Encoding out;
  for (auto* column : {&out.ids, &out.type_ids, &out.word_ids}) column->reserve(most);
  out.offsets.reserve(most);
  for (const Slot& slot : slots) {
    const auto add = [&](const Token& token) {
      out.ids.push_back(token.id);
      out.type_ids.push_back(slot.type_id);
      out.word_ids.push_back(token.word);
      out.offsets.push_back(token.range);
    };
    if (slot.text) {
      std::ranges::for_each(workspace.texts[*slot.text], add);
    } else if (options.add_special_tokens) {
      for (const int32_t id : slot.ids) add({id, -1, {}});
    }
  }
  return out;
}

template <class Stage>
Stage make_optional_stage(const std::optional<Spec>& spec, Stage (*make)(const Spec&)) {
  return spec ? make(*spec) : Stage();
}

}  // namespace

struct Tokenizer::Pipeline {
  explicit Pipeline(const Description& description)
      : class_name(description.class_name),
        normalizer(make_optional_stage(description.normalizer, make_normalizer)),
        pre_tokenizer(make_optional_stage(description.pre_tokenizer, make_pre_tokenizer)),
        decoder(make_optional_stage(description.decoder, make_decoder)),
        model(make_subword_model(description.model)),
        added(description.added_tokens, *model, normalizer),
        vocab_size(std::max<int64_t>(std::ssize(model->tokens()), added.id_limit())),
        byte_level(description.pre_tokenizer && is_byte_level(*description.pre_tokenizer)) {
    const auto find = [&](std::string_view token) {
      const std::optional<int32_t> id = added.find(token);
      return id ? id : model->find(token);
    };
    if (description.post_processor) {
      post_processor = make_post_processor(*description.post_processor, find, vocab_size);
    }
    unknown_id = model->unknown_id();
    if (!unknown_id) {
      unknown_id = find(description.unknown_token.empty() ? "<unk>" : description.unknown_token);
    }
  }

  // Appends the tokens of a whole text, or of the pre-split word that has the index `given_word`.
  void encode(std::string_view input, std::optional<int32_t> given_word, Workspace& workspace,
              std::vector<Token>& out) const {
    check_text(input);
    const bool prefixed = given_word && byte_level;
    int32_t word = 0;
    const auto add = [&](int32_t id, std::string_view token, ByteRange range) {
      for (OffsetTrimmer trimmer : post_processor.trimmers) {
        trimmer.prefixed |= prefixed;
        trimmer.trim(token, out.empty(), input, range);
      }
      out.push_back({id, given_word.value_or(word), range});
    };

    AlignedText& normalized = workspace.normalized;
    const auto encode_normalized = [&](ByteRange range, std::optional<int32_t> added_id) {
      if (added_id) {
        add(*added_id, slice(normalized.bytes, range), normalized.origin(range));
        ++word;
        return;
      }
      Words& words = workspace.words;
      words.text.clear();
      words.text.append(normalized, range);
      words.ranges.assign(1, {0, words.text.size()});
      if (prefixed) add_prefix_space(words);
      if (pre_tokenizer) pre_tokenizer(words);
      for (const ByteRange place : words.ranges) {
        workspace.subwords.clear();
        model->split(slice(words.text.bytes, place), workspace.subwords);
        for (const auto& [id, part] : workspace.subwords) {
          add(id, post_processor.trimmers.empty() ? std::string_view() : model->tokens()[id],
              words.text.origin({place.begin + part.begin, place.begin + part.end}));
        }
        ++word;
      }
    };
    const auto encode_input = [&](ByteRange range, std::optional<int32_t> added_id) {
      if (added_id) {
        add(*added_id, slice(input, range), range);
        ++word;
        return;
      }
      normalized.assign(input, range);
      if (normalizer) normalizer(normalized);
      added.partition(normalized.bytes, true, std::cref(encode_normalized));
    };
    added.partition(input, false, std::cref(encode_input));
  }

  std::string class_name;
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  Decoder decoder;
  std::unique_ptr<const SubwordModel> model;
  AddedTokens added;
  int64_t vocab_size;
  bool byte_level;
  PostProcessor post_processor;
  std::optional<int32_t> unknown_id;
};

Tokenizer::Tokenizer(std::unique_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

Tokenizer Tokenizer::load(const std::filesystem::path& folder) {
  return Tokenizer(std::make_unique<Pipeline>(describe(folder)));
}

const std::vector<std::string>& Tokenizer::file_names() {
  static const std::vector<std::string> names = {"tokenizer.json", "tokenizer_config.json",
                                                 "vocab.txt", "special_tokens_map.json",
                                                 "added_tokens.json"};
  return names;
}

Encoding Tokenizer::encode(std::string_view text, EncodeOptions options) const {
  Workspace& workspace = empty_workspace();
  pipeline_->encode(text, std::nullopt, workspace, workspace.texts[0]);
  return fill(pipeline_->post_processor.single, workspace, options);
}

Encoding Tokenizer::encode_pair(std::string_view first, std::string_view second,
                                EncodeOptions options) const {
  Workspace& workspace = empty_workspace();
  pipeline_->encode(first, std::nullopt, workspace, workspace.texts[0]);
  pipeline_->encode(second, std::nullopt, workspace, workspace.texts[1]);
  return fill(pipeline_->post_processor.pair, workspace, options);
}

Encoding Tokenizer::encode_words(const std::vector<std::string>& words,
                                 EncodeOptions options) const {
  Workspace& workspace = empty_workspace();
  int32_t index = 0;
  for (const std::string& word : words) {
    pipeline_->encode(word, index++, workspace, workspace.texts[0]);
  }
  return fill(pipeline_->post_processor.single, workspace, options);
}

std::string Tokenizer::decode(std::span<const int32_t> ids, bool skip_special_tokens) const {
  const std::vector<std::string>& vocabulary = pipeline_->model->tokens();
  std::vector<std::string> tokens;
  for (const int32_t id : ids) {
    if (const AddedToken* added = pipeline_->added.find(id)) {
      if (!added->special || !skip_special_tokens) tokens.push_back(added->content);
    } else if (id >= 0 && id < std::ssize(vocabulary) && !vocabulary[id].empty()) {
      tokens.push_back(vocabulary[id]);
    }
  }
  if (!pipeline_->decoder) return join(tokens, " ");
  pipeline_->decoder(tokens);
  return join(tokens, "");
}

Tokenizer::Frame Tokenizer::frame() const {
  Frame frame;
  std::vector<int32_t>* side = &frame.before;
  for (const Slot& slot : pipeline_->post_processor.single) {
    if (slot.text) side = &frame.after;
    side->insert(side->end(), slot.ids.begin(), slot.ids.end());
  }
  return frame;
}

std::optional<int32_t> Tokenizer::unknown_id() const { return pipeline_->unknown_id; }
int64_t Tokenizer::vocab_size() const { return pipeline_->vocab_size; }
const std::string& Tokenizer::class_name() const { return pipeline_->class_name; }
bool Tokenizer::needs_prefix_space() const { return pipeline_->byte_level; }

}  // namespace quadriga

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga {

namespace tokenization {
struct Pipeline;
}

// The bytes [begin, end) of a UTF-8 string. Both are on character boundaries.
struct ByteRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool operator==(const ByteRange&) const = default;
};

// One entry a token in each member.
struct Encoding {
  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;
  // Counted from 0 in each text of a pair; -1 for the template's tokens. A word that the
  // normaliser erases, such as a lone U+200B under BERT, has no token.
  std::vector<int32_t> word_ids;
  // Within the token's own text, or its own word if the input was pre-split; {0, 0} for the
  // template's tokens.
  std::vector<ByteRange> offsets;
};

// A model's input (`text` in Python), or what it learns to write (`text_target`).
enum class Side : uint8_t { kSource, kTarget };

struct EncodeOptions {
  // The frame of the side's default language.
  bool add_special_tokens = true;
  // Marian has a SentencePiece model for each side.
  Side side = Side::kSource;
};

// What AutoTokenizer makes of a folder. It never truncates or pads. Const members are thread-safe.
// Text that is not UTF-8 is a UserError.
class Tokenizer {
 public:
  // The special ids that the single-text template puts round a text.
  struct Frame {
    std::vector<int32_t> before;
    std::vector<int32_t> after;
  };

  // From a model's folder, which holds tokenizer.json or its class's own vocabulary files. Its
  // config.json, if there is one, tells which class AutoTokenizer would use.
  static Tokenizer load(const std::filesystem::path& folder);
  // Every file of a model's folder that may belong to its tokenizer.
  static const std::vector<std::string>& file_names();

  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;
  ~Tokenizer();

  Encoding encode(std::string_view text, EncodeOptions options = {}) const;
  Encoding encode_pair(std::string_view first, std::string_view second,
                       EncodeOptions options = {}) const;
  // Word ids index `words`. A byte-level tokenizer puts a space before each word.
  Encoding encode_words(const std::vector<std::string>& words, EncodeOptions options = {}) const;
  // Ids that name no token are skipped, since a model's output layer may be wider than its
  // vocabulary.
  std::string decode(std::span<const int32_t> ids, bool skip_special_tokens) const;

  // `language` is one of languages(), or empty for the side's default.
  Frame frame(Side side = Side::kSource, const std::string& language = {}) const;
  // Of the vocabulary or the added tokens.
  std::optional<int32_t> token_id(std::string_view token) const;
  std::optional<int32_t> unknown_id() const;
  std::optional<int32_t> end_id() const;
  std::optional<int32_t> padding_id() const;
  // "bos_token" to "<s>", and so on, as a chat template sees them.
  const std::map<std::string, std::string>& named_tokens() const;

  // The codes as src_lang takes them: en_XX, eng_Latn, en. Most tokenizers have none.
  const std::vector<std::string>& languages() const;
  // The one of languages() that `given` means: "en" is en_XX or eng_Latn. None or several are a
  // UserError.
  std::string resolve_language(std::string_view given) const;
  // src_lang or tgt_lang of tokenizer_config.json, else the class's default, else empty.
  std::string default_language(Side side) const;
  // A code that is not one of languages() is a UserError.
  int32_t language_id(const std::string& code) const;

  // The largest id + 1.
  int64_t vocab_size() const;
  // Whether AutoTokenizer needs add_prefix_space=True to agree with encode_words.
  bool needs_prefix_space() const;
  // The "tokenizer_class" with which AutoTokenizer runs these files so, beside any model but a
  // Mistral or Qwen2, whose type decides the class.
  const std::string& class_name() const;

 private:
  explicit Tokenizer(std::unique_ptr<const tokenization::Pipeline> pipeline);

  std::unique_ptr<const tokenization::Pipeline> pipeline_;
};

}  // namespace quadriga

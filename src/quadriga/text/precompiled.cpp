#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "quadriga/text/base64.h"
#include "quadriga/text/icu_status.h"
#include "quadriga/text/normalizer.h"

namespace quadriga::tokenization {
namespace {

// `tokenizers` looks up a grapheme cluster as a whole only if it has fewer bytes than this.
constexpr uint32_t kClusterLimit = 6;

// The ends of a text's grapheme clusters. ICU is asked only next to characters outside ASCII.
class Clusters {
 public:
  explicit Clusters(std::string_view text) : text_(text) {}

  uint32_t end(uint32_t start) {
    const std::string_view next = text_.substr(start, 2);
    if (is_ascii(next)) return start + (next == "\r\n" ? 2 : 1);
    if (iterator_ == nullptr) attach();
    return ubrk_following(iterator_, static_cast<int32_t>(start));
  }

 private:
  void attach() {
    UErrorCode status = U_ZERO_ERROR;
    thread_local const icu::LocalUBreakIteratorPointer shared(
        ubrk_open(UBRK_CHARACTER, "", nullptr, 0, &status));
    check(status);
    iterator_ = shared.getAlias();
    UText text = UTEXT_INITIALIZER;
    utext_openUTF8(&text, text_.data(), static_cast<int64_t>(text_.size()), &status);
    ubrk_setUText(iterator_, &text, &status);
    utext_close(&text);
    check(status);
  }

  std::string_view text_;
  UBreakIterator* iterator_ = nullptr;
};

// The map is a 32-bit length, a double-array trie of that many bytes, and then the replacements,
// each ended by a zero byte. A leaf of the trie holds its replacement's position.
class CharacterMap {
 public:
  explicit CharacterMap(const Spec& spec) {
    static_assert(std::endian::native == std::endian::little);
    const std::string bytes = decode_base64(spec);
    uint32_t length = 0;
    if (bytes.size() >= sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
    if (length == 0 || length % sizeof(uint32_t) != 0 || sizeof length + length > bytes.size()) {
      spec.fail("the character map is cut short");
    }
    units_.resize(length / sizeof(uint32_t));
    std::memcpy(units_.data(), bytes.data() + sizeof length, length);
    replacements_ = bytes.substr(sizeof length + length);
    if (well_formed_length(replacements_) != replacements_.size()) {
      spec.fail("the character map's replacements are not UTF-8");
    }
    for (uint32_t index = 0; index < units_.size(); ++index) {
      if ((units_[index] & (kLeaf | kHasLeaf)) != kHasLeaf) continue;
      const uint32_t position = value(children(index));
      if (position >= replacements_.size() || !starts_character(replacements_[position])) {
        spec.fail("the character map points outside its replacements");
      }
    }
  }

  void operator()(AlignedText& text) const {
    const auto is_kept = [&](const char& byte) { return is_ascii(byte) && !find({&byte, 1}); };
    if (std::ranges::all_of(text.bytes, is_kept) && !text.bytes.contains('\r')) {
      return;
    }
    thread_local std::vector<Edit> edits;
    edits.clear();
    Clusters clusters(text.bytes);
    for (uint32_t start = 0, end = 0; start < text.size(); start = end) {
      end = clusters.end(start);
      if (end - start < kClusterLimit && replace(slice(text.bytes, {start, end}), edits)) continue;
      for (uint32_t at = start; at < end; at = after(text.bytes, at)) {
        if (replace(slice(text.bytes, {at, after(text.bytes, at)}), edits)) continue;
        edits.push_back({character_at(text.bytes, at), 1});
      }
    }
    apply_edits(edits, text);
  }

 private:
  static constexpr uint32_t kLeaf = 1U << 31;
  static constexpr uint32_t kHasLeaf = 1U << 8;
  static constexpr uint32_t kWideOffset = 1U << 9;

  // Past the array's end lies a leaf that no byte leads to and that points nowhere.
  uint32_t unit(uint32_t index) const { return index < units_.size() ? units_[index] : ~0U; }
  uint32_t label(uint32_t index) const { return unit(index) & (kLeaf | 0xFF); }
  uint32_t value(uint32_t index) const { return unit(index) & ~kLeaf; }
  // A node's leaf is at this index, and its child for a byte at this index XOR the byte.
  uint32_t children(uint32_t index) const {
    return index ^ (unit(index) >> 10 << ((unit(index) & kWideOffset) != 0 ? 8 : 0));
  }

  // The replacement of the shortest key that `text` starts with.
  std::optional<std::string_view> find(std::string_view text) const {
    uint32_t node = 0;
    for (const char character : text) {
      const auto byte = static_cast<uint8_t>(character);
      node = children(node) ^ byte;
      if (byte == 0 || label(node) != byte) break;
      if ((unit(node) & kHasLeaf) != 0) return replacements_.c_str() + value(children(node));
    }
    return std::nullopt;
  }

  // New characters pair off with the old ones. Old ones left over are charged to the latest edit;
  // at the start of a text there is none, and later offsets lag by that much, as in `tokenizers`.
  bool replace(std::string_view old, std::vector<Edit>& edits) const {
    const std::optional<std::string_view> found = find(old);
    if (!found) return false;
    auto left = static_cast<int32_t>(std::ranges::count_if(old, starts_character));
    for (uint32_t at = 0; at < found->size(); at = after(*found, at)) {
      edits.push_back({character_at(*found, at), std::min(left, 1)});
      left -= edits.back().consumed;
    }
    if (!edits.empty()) edits.back().consumed += left;
    return true;
  }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Normalizer make_precompiled(const Spec& spec) {
  return CharacterMap(spec.at("precompiled_charsmap"));
}

}  // namespace quadriga::tokenization

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "quadriga/text/tokenizer.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {

inline std::string_view slice(std::string_view text, ByteRange range) {
  return text.substr(range.begin, range.end - range.begin);
}

// Text on its way through the pipeline, and for each byte the input character that it came from.
struct AlignedText {
  std::string bytes;
  std::vector<ByteRange> origins;

  uint32_t size() const { return static_cast<uint32_t>(bytes.size()); }
  // The input that a range, which is not empty, came from.
  ByteRange origin(ByteRange range) const {
    return {origins[range.begin].begin, origins[range.end - 1].end};
  }

  void clear();
  // Starts from a range of the input.
  void assign(std::string_view input, ByteRange range);
  void append(const AlignedText& source, ByteRange range);
  void append(std::string_view text, ByteRange origin) {
    for (const char byte : text) {
      bytes.push_back(byte);
      origins.push_back(origin);
    }
  }
  void append(char32_t code, ByteRange origin) { append(Utf8(code).view(), origin); }
};

// Replaces `text` with what `fill(AlignedText&)` writes. The buffers that `text` gives up serve the
// thread's next rewrite, so calls do not nest.
template <class Fill>
void rewrite(AlignedText& text, const Fill& fill) {
  thread_local AlignedText spare;
  spare.clear();
  fill(spare);
  std::swap(text, spare);
}

// A rewrite in which `map(code, origin, AlignedText&)` writes what each character becomes.
template <class Map>
void rewrite_characters(AlignedText& text, const Map& map) {
  rewrite(text, [&](AlignedText& out) {
    for (uint32_t at = 0; at < text.size(); at = after(text.bytes, at)) {
      map(character_at(text.bytes, at), text.origins[at], out);
    }
  });
}

// One character of a text's replacement, which stands for the next `consumed` characters of the
// old text. It takes the origin of the first of them, or with none that of the one before.
struct Edit {
  char32_t code;
  int32_t consumed;
};

void apply_edits(const std::vector<Edit>& edits, AlignedText& text);

}  // namespace quadriga::tokenization

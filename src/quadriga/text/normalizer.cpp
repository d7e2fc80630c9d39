#include "quadriga/text/normalizer.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "quadriga/text/characters.h"
#include "quadriga/text/pattern.h"

namespace quadriga::tokenization {
namespace {

void remove_characters(AlignedText& text, bool (*unwanted)(char32_t)) {
  rewrite_characters(text, [&](char32_t code, ByteRange origin, AlignedText& out) {
    if (!unwanted(code)) out.append(code, origin);
  });
}

// Each character by itself: a final sigma gets no special form.
void lowercase(AlignedText& text) {
  if (is_ascii(text.bytes)) {
    for (char& byte : text.bytes) {
      if (byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
    }
    return;
  }
  rewrite_characters(text, [](char32_t code, ByteRange origin, AlignedText& out) {
    out.append(static_cast<char32_t>(u_tolower(static_cast<UChar32>(code))), origin);
    // The one letter whose lower case is two characters.
    if (code == U'\u0130') out.append(U'\u0307', origin);
  });
}

struct BertNormalizer {
  bool clean;
  bool space_ideographs;
  bool strip_accents;
  bool lower;

  void operator()(AlignedText& text) const {
    const auto printable = [](char byte) { return byte >= ' ' && byte <= '~'; };
    if (!std::ranges::all_of(text.bytes, printable)) {
      rewrite_characters(text, [&](char32_t code, ByteRange origin, AlignedText& out) {
        if (clean && (code == U'\uFFFD' || is_control(code))) return;
        const bool spaced = space_ideographs && is_ideograph(code);
        if (spaced) out.append(" ", origin);
        out.append(clean && is_space(code) ? U' ' : code, origin);
        if (spaced) out.append(" ", origin);
      });
      if (strip_accents) {
        to_normal_form(NormalForm::kNfd, text);
        remove_characters(text, is_nonspacing_mark);
      }
    }
    if (lower) lowercase(text);
  }
};

Normalizer make_bert(const Spec& spec) {
  const bool lower = spec.flag("lowercase", true);
  return BertNormalizer{.clean = spec.flag("clean_text", true),
                        .space_ideographs = spec.flag("handle_chinese_chars", true),
                        .strip_accents = spec.flag("strip_accents", lower),
                        .lower = lower};
}

template <NormalForm kForm>
Normalizer make_normal_form(const Spec& /*spec*/) {
  return [](AlignedText& text) { to_normal_form(kForm, text); };
}

Normalizer make_lowercase(const Spec& /*spec*/) { return lowercase; }

Normalizer make_strip_accents(const Spec& /*spec*/) {
  return [](AlignedText& text) { remove_characters(text, is_mark); };
}

Normalizer make_strip(const Spec& spec) {
  return [left = spec.at("strip_left").flag(),
          right = spec.at("strip_right").flag()](AlignedText& text) {
    const uint32_t begin = left ? skip_forward(text.bytes, 0, is_space) : 0;
    const uint32_t end = right ? skip_backward(text.bytes, text.size(), is_space) : text.size();
    rewrite(text, [&](AlignedText& out) { out.append(text, {begin, std::max(begin, end)}); });
  };
}

// The replacement takes the origin of the last character of the match.
Normalizer make_replace(const Spec& spec) {
  return [pattern = Pattern(spec.at("pattern")),
          content = std::string(spec.at("content").text())](AlignedText& text) {
    rewrite(text, [&](AlignedText& out) {
      pattern.partition(text.bytes, [&](ByteRange range, bool is_match) {
        if (!is_match) {
          out.append(text, range);
        } else if (range.end > 0) {
          out.append(content, text.origins[range.end - 1]);
        } else {
          out.append(content, {text.origins[0].begin, text.origins[0].begin});
        }
      });
    });
  };
}

Normalizer make_prepend(const Spec& spec) {
  return [prefix = std::string(spec.at("prepend").text())](AlignedText& text) {
    if (text.bytes.empty()) return;
    rewrite(text, [&](AlignedText& out) {
      out.append(prefix, text.origins[0]);
      out.append(text, {0, text.size()});
    });
  };
}

Normalizer make_normalizers(const Spec& spec) {
  return make_sequence(spec.at("normalizers"), make_normalizer);
}

}  // namespace

Normalizer make_normalizer(const Spec& spec) {
  return make_component<Normalizer>(spec, {
                                              {"BertNormalizer", make_bert},
                                              {"Lowercase", make_lowercase},
                                              {"NFC", make_normal_form<NormalForm::kNfc>},
                                              {"NFD", make_normal_form<NormalForm::kNfd>},
                                              {"NFKC", make_normal_form<NormalForm::kNfkc>},
                                              {"NFKD", make_normal_form<NormalForm::kNfkd>},
                                              {"Precompiled", make_precompiled},
                                              {"Prepend", make_prepend},
                                              {"Replace", make_replace},
                                              {"Sequence", make_normalizers},
                                              {"Strip", make_strip},
                                              {"StripAccents", make_strip_accents},
                                          });
}

}  // namespace quadriga::tokenization

#include "quadriga/text/pre_tokenizer.h"

#include <algorithm>

#include "quadriga/base/strings.h"
#include "quadriga/text/byte_level.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/cutter.h"
#include "quadriga/text/pattern.h"

namespace quadriga::tokenization {
namespace {

// Replaces each word with what `fill(range, AlignedText&)` appends.
template <class Fill>
void rewrite_words(Words& words, const Fill& fill) {
  rewrite(words.text, [&](AlignedText& out) {
    for (ByteRange& range : words.ranges) {
      const uint32_t begin = out.size();
      fill(range, out);
      range = {begin, out.size()};
    }
  });
}

void cut_at(Words& words, bool (*is_delimiter)(char32_t), Delimiters delimiters) {
  cut_words(words, delimiters, [&](std::string_view word, Cutter& cutter) {
    for (uint32_t at = 0, end = 0; at < word.size(); at = end) {
      end = skip_forward(word, at, [&](char32_t code) { return !is_delimiter(code); });
      const bool found = end == at;
      if (found) end = after(word, at);
      cutter.add({at, end}, found);
    }
  });
}

void cut_at(Words& words, const Pattern& pattern, Delimiters delimiters, bool invert) {
  cut_words(words, delimiters, [&](std::string_view word, Cutter& cutter) {
    pattern.partition(word,
                      [&](ByteRange part, bool is_match) { cutter.add(part, is_match != invert); });
  });
}

// Cuts where `word_end(word, at)` says that each part ends.
void cut_after(Words& words, uint32_t (*word_end)(std::string_view, uint32_t)) {
  cut_words(words, Delimiters::kIsolated, [&](std::string_view word, Cutter& cutter) {
    for (uint32_t at = 0, end = 0; at < word.size(); at = end) {
      end = word_end(word, at);
      cutter.add({at, end}, false);
    }
  });
}

void cut_at_spaces(Words& words) { cut_at(words, is_space, Delimiters::kRemoved); }

Delimiters read_delimiters(const Spec& spec) {
  const std::string name = spec.text("behavior", "Isolated");
  if (name == "Removed") return Delimiters::kRemoved;
  if (name == "Isolated") return Delimiters::kIsolated;
  if (name == "MergedWithPrevious") return Delimiters::kMergedWithPrevious;
  if (name == "MergedWithNext") return Delimiters::kMergedWithNext;
  if (name == "Contiguous") return Delimiters::kContiguous;
  spec.refuse(cat("the behavior ", quote(name)));
}

PreTokenizer make_bert(const Spec& /*spec*/) {
  return [](Words& words) {
    cut_at_spaces(words);
    cut_at(words, is_punctuation, Delimiters::kIsolated);
  };
}

PreTokenizer make_whitespace_split(const Spec& /*spec*/) { return cut_at_spaces; }

// \w+|[^\w\s]+
PreTokenizer make_whitespace(const Spec& /*spec*/) {
  return [](Words& words) {
    cut_at_spaces(words);
    cut_at(words, is_word_character, Delimiters::kContiguous);
  };
}

PreTokenizer make_punctuation(const Spec& spec) {
  return [delimiters = read_delimiters(spec)](Words& words) {
    cut_at(words, is_punctuation, delimiters);
  };
}

PreTokenizer make_digits(const Spec& spec) {
  return [individual = spec.flag("individual_digits", false)](Words& words) {
    cut_at(words, is_number, individual ? Delimiters::kIsolated : Delimiters::kContiguous);
  };
}

PreTokenizer make_split(const Spec& spec) {
  return [pattern = Pattern(spec.at("pattern")), delimiters = read_delimiters(spec),
          invert = spec.flag("invert", false)](Words& words) {
    cut_at(words, pattern, delimiters, invert);
  };
}

PreTokenizer make_byte_level(const Spec& spec) {
  spec.skip({"trim_offsets"});  // only the post-processor's counts
  return [prefix = spec.flag("add_prefix_space", true),
          split = spec.flag("use_regex", true)](Words& words) {
    if (prefix) add_prefix_space(words);
    if (split) cut_after(words, byte_level_word_end);
    const AlignedText& text = words.text;
    rewrite_words(words, [&](ByteRange range, AlignedText& out) {
      for (uint32_t at = range.begin; at < range.end; ++at) {
        out.append(byte_symbol(text.bytes[at]), text.origins[at]);
      }
    });
  };
}

void mark_spaces(const Metaspace& settings, Words& words) {
  const AlignedText& text = words.text;
  rewrite_words(words, [&](ByteRange range, AlignedText& out) {
    const std::string_view word = slice(text.bytes, range);
    const ByteRange first = text.origins[range.begin];
    const bool wanted = settings.prepend == Metaspace::Prepend::kAlways ||
                        (settings.prepend == Metaspace::Prepend::kFirst && first.begin == 0);
    if (wanted && !word.starts_with(' ') && !word.starts_with(settings.mark)) {
      out.append(settings.mark, first);
    }
    for (uint32_t at = range.begin; at < range.end; ++at) {
      out.append(text.bytes[at] == ' ' ? settings.mark : slice(text.bytes, {at, at + 1}),
                 text.origins[at]);
    }
  });
}

PreTokenizer make_metaspace(const Spec& spec) {
  const Metaspace settings(spec);
  return [settings, mark = Pattern(settings.mark)](Words& words) {
    mark_spaces(settings, words);
    if (settings.split) cut_at(words, mark, Delimiters::kMergedWithNext, false);
  };
}

PreTokenizer make_pre_tokenizers(const Spec& spec) {
  return make_sequence(spec.at("pretokenizers"), make_pre_tokenizer);
}

}  // namespace

PreTokenizer make_pre_tokenizer(const Spec& spec) {
  return make_component<PreTokenizer>(spec, {
                                                {"BertPreTokenizer", make_bert},
                                                {"ByteLevel", make_byte_level},
                                                {"Digits", make_digits},
                                                {"Metaspace", make_metaspace},
                                                {"Punctuation", make_punctuation},
                                                {"Sequence", make_pre_tokenizers},
                                                {"Split", make_split},
                                                {"Whitespace", make_whitespace},
                                                {"WhitespaceSplit", make_whitespace_split},
                                            });
}

bool is_byte_level(const Spec& spec) {
  const std::optional<Spec> stages = spec.find("pretokenizers");
  return stages ? std::ranges::any_of(stages->items(), is_byte_level)
                : spec.at("type").text() == "ByteLevel";
}

void add_prefix_space(Words& words) {
  const AlignedText& text = words.text;
  rewrite_words(words, [&](ByteRange range, AlignedText& out) {
    if (text.bytes[range.begin] != ' ') out.append(" ", text.origins[range.begin]);
    out.append(text, range);
  });
}

Metaspace::Metaspace(const Spec& spec)
    : mark(spec.at("replacement").character()), split(spec.flag("split", true)) {
  spec.skip({"str_rep"});  // repeats the replacement
  const bool prefixed = spec.flag("add_prefix_space", true);
  const std::string scheme = spec.text("prepend_scheme", prefixed ? "always" : "never");
  if (scheme == "never") {
    prepend = Prepend::kNever;
  } else if (!prefixed) {
    spec.fail(cat("add_prefix_space is false, but prepend_scheme is ", quote(scheme)));
  } else if (scheme == "first") {
    prepend = Prepend::kFirst;
  } else if (scheme != "always") {
    spec.refuse(cat("the prepend_scheme ", quote(scheme)));
  }
}

}  // namespace quadriga::tokenization

#include "quadriga/text/decoder.h"

#include <charconv>

#include "quadriga/base/strings.h"
#include "quadriga/text/byte_level.h"
#include "quadriga/text/pattern.h"
#include "quadriga/text/pre_tokenizer.h"

namespace quadriga::tokenization {
namespace {

using Tokens = std::vector<std::string>;

void close_up(std::string& text, bool contract_do_not) {
  static const std::vector<std::pair<Pattern, std::string_view>> rules = {
      {Pattern(" ."), "."},     {Pattern(" ?"), "?"},           {Pattern(" !"), "!"},
      {Pattern(" ,"), ","},     {Pattern(" ' "), "'"},          {Pattern(" n't"), "n't"},
      {Pattern(" 'm"), "'m"},   {Pattern(" do not"), " don't"}, {Pattern(" 's"), "'s"},
      {Pattern(" 've"), "'ve"}, {Pattern(" 're"), "'re"}};
  if (text.find_first_of(".?!,'") == std::string::npos && text.rfind(' ') == 0) return;
  for (const auto& [pattern, replacement] : rules) {
    if (contract_do_not || replacement != " don't") text = pattern.replace(text, replacement);
  }
}

Decoder make_wordpiece(const Spec& spec) {
  return [prefix = spec.text("prefix", "##"), clean = spec.flag("cleanup", true)](Tokens& tokens) {
    for (std::string& token : tokens) {
      if (&token != &tokens.front()) {
        token = token.starts_with(prefix) ? token.substr(prefix.size()) : " " + token;
      }
      if (clean) close_up(token, true);
    }
  };
}

Decoder make_bpe(const Spec& spec) {
  return [suffix = Pattern(spec.text("suffix", "</w>"))](Tokens& tokens) {
    for (std::string& token : tokens) {
      token = suffix.replace(token, &token == &tokens.back() ? "" : " ");
    }
  };
}

// A token with a character outside the byte alphabet, as an added one may have, stands for itself.
std::string bytes_of(const std::string& token) {
  std::string bytes;
  for (uint32_t at = 0; at < token.size(); at = after(token, at)) {
    const std::optional<char> byte = symbol_byte(character_at(token, at));
    if (!byte) return token;
    bytes += *byte;
  }
  return bytes;
}

Decoder make_byte_level(const Spec& spec) {
  spec.skip({"add_prefix_space", "trim_offsets", "use_regex"});  // these are for encoding
  return [](Tokens& tokens) {
    std::string bytes;
    for (const std::string& token : tokens) bytes += bytes_of(token);
    tokens = {repaired(bytes)};
  };
}

Decoder make_metaspace(const Spec& spec) {
  const Metaspace settings(spec);
  return [mark = Pattern(settings.mark),
          prefixed = settings.prepend != Metaspace::Prepend::kNever](Tokens& tokens) {
    for (std::string& token : tokens) {
      token = mark.replace(token, prefixed && &token == &tokens.front() ? "" : " ");
    }
  };
}

// The byte that "<0x41>" or the like stands for.
std::optional<char> fallback_byte(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

Decoder make_byte_fallback(const Spec& /*spec*/) {
  return [](Tokens& tokens) {
    Tokens out;
    std::string run;
    const auto flush = [&] {
      if (well_formed_length(run) < run.size()) {
        out.insert(out.end(), run.size(), "\uFFFD");
      } else if (!run.empty()) {
        out.push_back(run);
      }
      run.clear();
    };
    for (std::string& token : tokens) {
      if (const std::optional<char> byte = fallback_byte(token)) {
        run += *byte;
      } else {
        flush();
        out.push_back(std::move(token));
      }
    }
    flush();
    tokens = std::move(out);
  };
}

Decoder make_fuse(const Spec& /*spec*/) {
  return [](Tokens& tokens) { tokens = {join(tokens, "")}; };
}

Decoder make_strip(const Spec& spec) {
  return [content = spec.at("content").character(), start = spec.at("start").id(),
          stop = spec.at("stop").id()](Tokens& tokens) {
    for (std::string& token : tokens) {
      for (int32_t i = 0; i < start && token.starts_with(content); ++i) {
        token.erase(0, content.size());
      }
      for (int32_t i = 0; i < stop && token.ends_with(content); ++i) {
        token.resize(token.size() - content.size());
      }
    }
  };
}

Decoder make_replace(const Spec& spec) {
  return [pattern = Pattern(spec.at("pattern")),
          content = std::string(spec.at("content").text())](Tokens& tokens) {
    for (std::string& token : tokens) token = pattern.replace(token, content);
  };
}

Decoder make_decoders(const Spec& spec) { return make_sequence(spec.at("decoders"), make_decoder); }

}  // namespace

void clean_up_spaces(std::string& text) { close_up(text, false); }

Decoder make_decoder(const Spec& spec) {
  return make_component<Decoder>(spec, {
                                           {"BPEDecoder", make_bpe},
                                           {"ByteFallback", make_byte_fallback},
                                           {"ByteLevel", make_byte_level},
                                           {"Fuse", make_fuse},
                                           {"Metaspace", make_metaspace},
                                           {"Replace", make_replace},
                                           {"Sequence", make_decoders},
                                           {"Strip", make_strip},
                                           {"WordPiece", make_wordpiece},
                                       });
}

}  // namespace quadriga::tokenization

#include "quadriga/text/piece_conversion.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "quadriga/base/strings.h"
#include "quadriga/text/base64.h"
#include "quadriga/text/class_parts.h"
#include "quadriga/text/piece_file.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

using Piece = PieceFile::Piece;
using Pieces = std::vector<Piece>;

// Every way to make a piece of two others, in the order of the pieces.
Json merges_of(const Pieces& pieces) {
  std::unordered_set<std::string_view> known;
  for (const Piece& piece : pieces) known.insert(piece.text);
  Json merges = Json::array();
  for (const Piece& piece : pieces) {
    const std::string_view text = piece.text;
    for (uint32_t at = after(text, 0); at < text.size(); at = after(text, at)) {
      if (known.contains(text.substr(0, at)) && known.contains(text.substr(at))) {
        merges.push_back(Json::array({text.substr(0, at), text.substr(at)}));
      }
    }
  }
  return merges;
}

Json vocabulary_of(const Pieces& pieces, bool unigram) {
  Json vocab = unigram ? Json::array() : Json::object();
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (unigram) {
      vocab.push_back(Json::array({pieces[id].text, pieces[id].score}));
    } else {
      vocab[pieces[id].text] = id;
    }
  }
  return vocab;
}

std::vector<AddedToken> whole_tokens(const Pieces& pieces, bool with_user_defined) {
  std::vector<AddedToken> tokens;
  for (const Piece& piece : pieces) {
    if (piece.type == Piece::kControl || (with_user_defined && piece.type == Piece::kUserDefined)) {
      tokens.push_back({.content = piece.text, .special = piece.type == Piece::kControl});
    }
  }
  return tokens;
}

void fill_class(Pieces pieces, TokenizerClass& known) {
  Json& model = known.sections["model"];
  const bool unigram = model["type"] == "Unigram";
  known.tokens.pieces = whole_tokens(pieces, !unigram);
  if (!unigram) model["merges"] = merges_of(pieces);
  if (!known.leading.empty()) {
    pieces.erase(pieces.begin(), pieces.begin() + 3);
    pieces.insert(pieces.begin(), known.leading.size(), {});
    for (size_t id = 0; id < known.leading.size(); ++id) pieces[id].text = known.leading[id];
  }
  for (const std::string& token : known.trailing) pieces.push_back({token});
  model["vocab"] = vocabulary_of(pieces, unigram);
}

// A token that the configuration lists under a piece's id renames that piece.
void rename_pieces(const TokenizerConfig& config, Pieces& pieces) {
  for (const AddedToken& token : config.added_tokens(std::nullopt, true, {})) {
    if (token.stated_id && *token.stated_id < std::ssize(pieces) &&
        !std::ranges::contains(pieces, token.content, &Piece::text)) {
      pieces[*token.stated_id].text = token.content;
    }
  }
}

// Matches the user-defined pieces, longest first; empty if there are none.
std::string user_defined_pattern(Pieces pieces) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.type != Piece::kUserDefined; });
  std::ranges::stable_sort(pieces, std::greater(),
                           [](const Piece& piece) { return piece.text.size(); });
  std::vector<std::string> choices;
  for (const Piece& piece : pieces) {
    std::string& choice = choices.emplace_back();
    for (const char byte : piece.text) {
      if (is_ascii(byte) && std::ispunct(byte) != 0) choice += '\\';
      choice += byte;
    }
  }
  return join(choices, "|");
}

Json generic_model(const PieceFile& file, bool has_user_defined) {
  Json model = {{"type", file.unigram ? "Unigram" : "BPE"}, {"byte_fallback", file.byte_fallback}};
  model["vocab"] = vocabulary_of(file.pieces, file.unigram);
  if (file.unigram) {
    model["unk_id"] = file.unknown_id;
    return model;
  }
  Pieces normal = file.pieces;
  std::erase_if(normal, [](const Piece& piece) { return piece.type != Piece::kNormal; });
  std::ranges::stable_sort(normal, std::greater(), &Piece::score);
  model["merges"] = merges_of(normal);
  model.update(
      {{"unk_token", file.unknown_piece}, {"fuse_unk", true}, {"ignore_merges", has_user_defined}});
  return model;
}

TokenizerClass generic_class(PieceFile file, const TokenizerConfig& config) {
  TokenizerClass made;
  made.tokens.pieces = whole_tokens(file.pieces, false);
  made.marks_text_start = file.adds_prefix;
  if (file.start_id >= 0) made.tokens.roles["bos_token"] = file.start_piece;
  if (file.end_id >= 0) made.tokens.roles["eos_token"] = file.end_piece;
  if (file.unknown_id >= 0) made.tokens.roles["unk_token"] = file.unknown_piece;
  if (!file.unigram) rename_pieces(config, file.pieces);
  const bool legacy = config.settings().flag("legacy", !config.settings().mentions("legacy"));

  std::vector<Json> rewrites;
  if (file.squeezes_spaces) {
    rewrites.push_back(replace_pattern(R"(\A +| +\z)", ""));
    rewrites.push_back(replace_pattern(" {2,}", " "));
  }
  if (file.marks_spaces) rewrites.push_back(replace_pattern(" ", "\u2581"));
  if (file.adds_prefix && legacy) rewrites.push_back(replace_pattern("\\A\u2581", "\u2581\u2581"));
  made.sections["normalizer"] = normalizers(encode_base64(file.character_map), std::move(rewrites));

  Json cuts = Json::array();
  if (file.adds_prefix) cuts.push_back(metaspace(legacy ? "always" : "first", false));
  const std::string pattern = user_defined_pattern(file.pieces);
  if (!pattern.empty()) cuts.push_back({{"type", "Split"}, {"pattern", {{"Regex", pattern}}}});
  made.sections["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", std::move(cuts)}};
  made.sections["model"] = generic_model(file, !pattern.empty());
  made.sections["decoder"] = spaced_decoders(file.byte_fallback, file.adds_prefix);
  return made;
}

}  // namespace

TokenizerClass convert_piece_file(const std::filesystem::path& path, const TokenizerConfig& config,
                                  const ClassEntry* entry) {
  PieceFile file = read_piece_file(path);
  if (entry == nullptr) return generic_class(std::move(file), config);
  TokenizerClass known = entry->make(config, encode_base64(file.character_map));
  fill_class(std::move(file.pieces), known);
  return known;
}

}  // namespace quadriga::tokenization

#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "quadriga/text/decoder.h"
#include "quadriga/text/subword_model.h"

namespace quadriga::tokenization {

// Marian and M2M100 have SentencePiece normalise and cut a text, and look its pieces up in a
// vocabulary of their own.
struct PieceSettings {
  std::filesystem::path source;
  std::filesystem::path target;
  // A text may open with a token such as ">>fra<<", and a decoded special token gets a space.
  bool marian = false;
  std::string unknown_token;
  std::set<std::string> specials;
};

// Its "word" is a whole stretch of text between added tokens.
std::unique_ptr<const SubwordModel> make_piece_model(const Spec& vocab,
                                                     const PieceSettings& settings, Side side);
Decoder make_piece_decoder(const PieceSettings& settings);

}  // namespace quadriga::tokenization

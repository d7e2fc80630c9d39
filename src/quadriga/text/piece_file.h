#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace quadriga::tokenization {

// The fields of a SentencePiece model that `transformers` converts, with the format's defaults.
struct PieceFile {
  struct Piece {
    enum Type : uint8_t { kNormal = 1, kControl = 3, kUserDefined = 4 };

    std::string text;
    float score = 0;
    int32_t type = kNormal;
  };

  std::vector<Piece> pieces;

  bool unigram = true;
  bool byte_fallback = false;
  int32_t unknown_id = 0;
  int32_t start_id = 1;  // each of the three is -1 if the model has none
  int32_t end_id = 2;
  std::string unknown_piece = "<unk>";
  std::string start_piece = "<s>";
  std::string end_piece = "</s>";

  std::string character_map;
  bool adds_prefix = true;
  bool squeezes_spaces = true;
  bool marks_spaces = true;
};

PieceFile read_piece_file(const std::filesystem::path& path);

[[noreturn]] void refuse_piece_file(const std::filesystem::path& path, const std::string& cause);

}  // namespace quadriga::tokenization

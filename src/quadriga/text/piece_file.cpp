#include "quadriga/text/piece_file.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/protobuf.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

using protobuf::bytes, protobuf::Message, protobuf::number, protobuf::real;

// The field numbers are those of sentencepiece_model.proto.
PieceFile::Piece read_piece(Message message) {
  PieceFile::Piece piece;
  while (message.next()) {
    switch (message.key()) {
      case bytes(1):
        piece.text = message.text();
        break;
      case real(2):
        piece.score = message.real();
        break;
      case number(3):
        piece.type = message.number();
        break;
      default:
        break;
    }
  }
  return piece;
}

void read_trainer(Message message, PieceFile& file) {
  while (message.next()) {
    switch (message.key()) {
      case number(3):
        file.unigram = message.number() == 1;
        break;
      case number(35):
        file.byte_fallback = message.number() != 0;
        break;
      case number(40):
        file.unknown_id = message.number();
        break;
      case number(41):
        file.start_id = message.number();
        break;
      case number(42):
        file.end_id = message.number();
        break;
      case bytes(45):
        file.unknown_piece = message.text();
        break;
      case bytes(46):
        file.start_piece = message.text();
        break;
      case bytes(47):
        file.end_piece = message.text();
        break;
      default:
        break;
    }
  }
}

void read_normalizer(Message message, PieceFile& file) {
  while (message.next()) {
    switch (message.key()) {
      case bytes(2):
        file.character_map = message.text();
        break;
      case number(3):
        file.adds_prefix = message.number() != 0;
        break;
      case number(4):
        file.squeezes_spaces = message.number() != 0;
        break;
      case number(5):
        file.marks_spaces = message.number() != 0;
        break;
      default:
        break;
    }
  }
}

}  // namespace

PieceFile read_piece_file(const fs::path& path) {
  const std::string content = read_file(path);
  PieceFile file;
  try {
    for (Message message(content); message.next();) {
      switch (message.key()) {
        case bytes(1):
          file.pieces.push_back(read_piece(Message(message.text())));
          break;
        case bytes(2):
          read_trainer(Message(message.text()), file);
          break;
        case bytes(3):
          read_normalizer(Message(message.text()), file);
          break;
        default:
          break;
      }
    }
  } catch (const protobuf::Malformed&) {
    refuse_piece_file(path, "it is cut short, or in another format");
  }
  if (file.pieces.size() < 3) refuse_piece_file(path, "it has fewer than 3 pieces");
  const auto check = [&](const std::string& text) {
    if (text.empty() || well_formed_length(text) < text.size()) {
      refuse_piece_file(path, "a piece is empty or not UTF-8");
    }
  };
  for (const PieceFile::Piece& piece : file.pieces) check(piece.text);
  for (const std::string& text : {file.unknown_piece, file.start_piece, file.end_piece})
    check(text);
  return file;
}

void refuse_piece_file(const fs::path& path, const std::string& cause) {
  throw UserError(cat(path.string(), ": not a SentencePiece model: ", cause),
                  "Restore it from where it came. A tiktoken file is read only as tokenizer.json.");
}

}  // namespace quadriga::tokenization

#include "quadriga/text/piece_model.h"

#include <sentencepiece_processor.h>

#include <stdexcept>

#include "quadriga/base/files.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/pattern.h"
#include "quadriga/text/piece_file.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

using Processor = sentencepiece::SentencePieceProcessor;

std::shared_ptr<const Processor> load(const fs::path& path) {
  auto processor = std::make_shared<Processor>();
  if (!processor->LoadFromSerializedProto(read_file(path)).ok()) {
    refuse_piece_file(path, "it is damaged, or in another format");
  }
  return processor;
}

void check(const sentencepiece::util::Status& status) {
  if (!status.ok()) throw std::runtime_error("SentencePiece: " + status.ToString());
}

class PieceModel final : public SubwordModel {
 public:
  PieceModel(const Spec& vocab, const PieceSettings& settings, Side side)
      : SubwordModel(vocab),
        processor_(load(side == Side::kSource ? settings.source : settings.target)),
        marian_(settings.marian),
        unknown_(require(settings.unknown_token, vocab)) {
    set_unknown_id(unknown_);
  }

  void split(std::string_view word, std::vector<Subword>& out) const override {
    uint32_t start = 0;
    if (marian_ && word.starts_with(">>") && word.contains("<<")) {
      start = static_cast<uint32_t>(word.find("<<") + 2);
      out.push_back({find(word.substr(0, start)).value_or(unknown_), {0, start}});
    }
    sentencepiece::ImmutableSentencePieceText text;
    check(processor_->Encode(word.substr(start), text.mutable_proto()));
    const auto size = static_cast<uint32_t>(word.size());
    for (const auto& piece : text.pieces()) {
      // A piece that stands for no text, as the opening mark does, counts as the next character.
      const uint32_t begin = std::min(start + piece.begin(), size - 1);
      out.push_back({find(piece.piece()).value_or(unknown_),
                     {begin, std::max(start + piece.end(), begin + 1)}});
    }
  }

 private:
  std::shared_ptr<const Processor> processor_;
  bool marian_;
  int32_t unknown_;
};

// As Python's str.strip.
std::string stripped(std::string_view text) {
  const auto is_blank = [](char32_t code) {
    return is_space(code) || (code >= 0x1C && code <= 0x1F);
  };
  text.remove_prefix(skip_forward(text, 0, is_blank));
  return std::string(text.substr(0, skip_backward(text, text.size(), is_blank)));
}

}  // namespace

std::unique_ptr<const SubwordModel> make_piece_model(const Spec& vocab,
                                                     const PieceSettings& settings, Side side) {
  return std::make_unique<PieceModel>(vocab, settings, side);
}

// Marian joins the target's pieces with the source's model too, which leaves those that it does not
// know with their marks.
Decoder make_piece_decoder(const PieceSettings& settings) {
  return [settings, processor = load(settings.source),
          mark = Pattern("\u2581")](std::vector<std::string>& tokens) {
    std::string text;
    std::vector<std::string> run;
    const auto flush = [&] {
      std::string joined;
      check(processor->Decode(run, &joined));
      text += joined;
      run.clear();
    };
    for (std::string& token : tokens) {
      if (settings.specials.contains(token)) {
        flush();
        text.append(token).append(settings.marian ? " " : "");
      } else {
        run.push_back(std::move(token));
      }
    }
    flush();
    tokens = {stripped(settings.marian ? mark.replace(text, " ") : text)};
  };
}

}  // namespace quadriga::tokenization

#pragma once

#include "quadriga/nn/box_embeddings.h"
#include "quadriga/nn/constant.h"

namespace quadriga {

// The embeddings of a model that sees the page. A sequence is a window's text and then the cells of
// its page's image, and "sequences", "boxes" and "keys" are of all those rows.
//
// Also reads the backbone's "cells", the text's "ids", and under "rows" (each int64): the rows of
// the "text" and of the "image", which of the "cells" each of the latter shows, the "order" that
// interleaves the two, and every row's position among its own kind, "positions".
// Leaves "hidden" and, if distances bias attention, "pair_bias".
class PageEmbeddings final : public Block {
 public:
  PageEmbeddings(const StackSpec& spec, std::shared_ptr<Parameter> words, int64_t padding_word);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

 private:
  struct Distances {
    const Parameter* table;  // [heads, buckets]
    int64_t farthest;
    Constant buckets;
  };

  std::optional<Distances> distances(const DistanceTable& spec, int64_t heads);
  at::Tensor pair_bias(const Value& state) const;

  int64_t width_;
  int64_t padding_word_;
  Parameter& words_;
  Parameter& positions_;
  Parameter& types_;
  Parameter* segment_ = nullptr;
  BoxEmbeddings boxes_;
  Linear projection_;
  Norm text_norm_, image_norm_;
  DropoutSite dropout_;
  std::optional<Distances> along_text_, across_page_, down_page_;
};

}  // namespace quadriga

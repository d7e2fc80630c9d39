#pragma once

#include "quadriga/nn/architecture.h"
#include "quadriga/nn/model.h"

namespace quadriga {

// A model without its head. The blocks read "ids" (int64 [tokens]), "sequences" (a Packing) and, if
// they are there, "type_ids" and "keys". With both stacks, those are the encoder's, and the
// decoder's are under "target". They leave the last stack's "hidden" [tokens, width]. If that stack
// is given "output_rows" (int64), they leave only those rows of "hidden" and of "keys". A layout
// model reads more: see nn/embeddings.h, nn/page_embeddings.h and nn/backbone.h.
Model make_transformer(const Architecture& architecture);

// The table of words, of a model that sees no image.
const std::shared_ptr<Parameter>& words_of(const Model& transformer);

}  // namespace quadriga

#pragma once

#include "quadriga/nn/model.h"
#include "quadriga/nn/page_spec.h"

namespace quadriga {

// Appends a block for the stem, for each bottleneck and for the pyramid. They read "pixels" (uint8
// [pages, side, side, 3]: blue, green, red), and leave "cells" [pages x cells, width], row by row.
void add_backbone(Model& model, const BackboneSpec& spec);

// What checkpoints hold for the pyramid's coarser levels, which nothing reads.
std::vector<TensorName> idle_tensors(const BackboneSpec& spec);

}  // namespace quadriga

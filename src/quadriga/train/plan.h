#pragma once

#include "quadriga/device/devices.h"
#include "quadriga/nn/model.h"

namespace quadriga {

// The default cap on a piece. It depends on the model alone, so a run repeats bit for bit.
int64_t default_piece_tokens(const Model& model);

// Says what will run where, and what it will take.
void report_plan(const Model& model, const Devices& devices, int64_t piece_tokens, bool training);

}  // namespace quadriga

#pragma once

#include "quadriga/tasks/forms/prediction.h"

namespace quadriga::forms {

// An SVG document that needs no other file. A page without an image has its words written out.
std::string draw(const PagePrediction& prediction);

}  // namespace quadriga::forms

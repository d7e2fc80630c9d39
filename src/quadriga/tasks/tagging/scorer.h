#pragma once

#include <memory>

#include "quadriga/tasks/tagging/labels.h"
#include "quadriga/tasks/task.h"

namespace quadriga::tagging {

// Span scores, overall and by type. With a CRF it also scores the tags that the export gives in
// transformers, which has none. `overall_names` repeats the overall scores as "overall_f1" and so
// on.
std::unique_ptr<Scorer> make_scorer(const Labels& labels, bool crf, bool overall_names);

// Label ids, int64 [words], as names.
std::vector<std::string> tag_names(const at::Tensor& ids, const Labels& labels);

}  // namespace quadriga::tagging

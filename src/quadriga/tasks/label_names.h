#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/json.h"

// The names of a head's outputs.
namespace quadriga {

// LABEL_0, LABEL_1, ..., as transformers calls labels that were given no name.
std::vector<std::string> unnamed_labels(int64_t count);

// The names under which a trained head can serve `wanted`: its own if it has them all, or `wanted`
// if it has as many and names none.
std::optional<std::vector<std::string>> labels_for_head(const std::vector<std::string>& of_head,
                                                        const std::vector<std::string>& wanted);

// A config's "id2label" and "label2id".
Json label_entries(const std::vector<std::string>& names);

}  // namespace quadriga

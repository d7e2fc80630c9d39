#pragma once

#include <filesystem>

#include "quadriga/base/json.h"

namespace quadriga::tokenization {

// One token a line, numbered from 0: {token: id, ...}.
Json read_vocab_txt(const std::filesystem::path& path);

// ["a b", ...], without the line that states the version.
Json read_merges_txt(const std::filesystem::path& path);

}  // namespace quadriga::tokenization

#pragma once

#include <filesystem>

#include "quadriga/text/tokenizer_classes.h"

namespace quadriga::tokenization {

// The class, with the vocabulary that it makes of a SentencePiece model in its sections. Without an
// `entry`, every stage follows from the model's own settings.
TokenizerClass convert_piece_file(const std::filesystem::path& path, const TokenizerConfig& config,
                                  const ClassEntry* entry);

}  // namespace quadriga::tokenization

#pragma once

#include <functional>

#include "quadriga/text/aligned_text.h"
#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

using Normalizer = std::function<void(AlignedText&)>;

Normalizer make_normalizer(const Spec& spec);

// A SentencePiece character map.
Normalizer make_precompiled(const Spec& spec);

enum class NormalForm : uint8_t { kNfc, kNfd, kNfkc, kNfkd };

void to_normal_form(NormalForm form, AlignedText& text);

}  // namespace quadriga::tokenization

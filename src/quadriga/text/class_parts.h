#pragma once

#include <string>
#include <vector>

#include "quadriga/text/tokenizer_classes.h"

// What the classes are put together from.
namespace quadriga::tokenization {

// A post-processor. A place is a special token, "$A" or "$B"; the pair's places from `second` on
// have the type id 1.
Json templates(const std::vector<std::string>& single, const std::vector<std::string>& pair,
               size_t second = SIZE_MAX);

// <s>, </s>, <unk>, <pad> and <mask>
TokenRoles fairseq_tokens();
Json roberta_templates(const TokenizerConfig& config, const char* start_role, const char* end_role);

Json metaspace(std::string_view prepend_scheme, bool split = true);
Json replace_pattern(std::string_view regex, std::string_view content);
// The character map, if it is not empty, and then `stages`.
Json normalizers(const std::string& character_map, std::vector<Json> stages = {});
// For tokens with U+2581 as the space.
Json spaced_decoders(bool byte_fallback, bool prefixed);

}  // namespace quadriga::tokenization

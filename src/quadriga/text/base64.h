#pragma once

#include <string>
#include <string_view>

#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

std::string encode_base64(std::string_view bytes);
std::string decode_base64(const Spec& spec);

}  // namespace quadriga::tokenization

#pragma once

#include <unicode/utypes.h>

#include <stdexcept>
#include <string>

namespace quadriga::tokenization {

// ICU fails only when it is out of memory or lacks its data, so this is never the user's fault.
inline void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw std::runtime_error(std::string("ICU: ") + u_errorName(status));
}

}  // namespace quadriga::tokenization

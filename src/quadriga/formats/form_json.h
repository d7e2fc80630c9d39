#pragma once

#include "quadriga/formats/form_page.h"

namespace quadriga {

inline constexpr size_t kMostPageWords = 16384;
inline constexpr size_t kMostPageEntities = 4096;

// A page as its file states it: its image has not been looked for, nor its boxes checked against
// it.
struct StatedPage {
  FormPage page;  // its size is 0 unless it is stated
  std::string image_name;
  int64_t blank_words = 0;
};

// From an object with a list of entities under "form" (FUNSD), "document" (XFUND) or "entities"
// (Quadriga's predictions).
StatedPage parse_page(const Json& object, std::string origin);

}  // namespace quadriga

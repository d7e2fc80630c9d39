#pragma once

#include <memory>

#include "quadriga/formats/form_page.h"
#include "quadriga/formats/input.h"

namespace quadriga {

// Whether `input` is a folder, or JSON that starts like pages.
bool holds_pages(const Input& input);

// What every page must have.
struct PageNeeds {
  bool labels = false;
  bool links = false;
  bool image = false;
};

struct FormPages {
  std::vector<std::shared_ptr<const FormPage>> pages;
  // One line for the log: what was read, and what was skipped, repaired or estimated.
  std::string account;
};

// Reads a FUNSD folder, an XFUND file, one page or JSON Lines of pages, by the rules in
// docs/forms.md. Every page has a size, and every box lies on its page.
FormPages read_pages(const Input& input, const PageNeeds& needs);

}  // namespace quadriga

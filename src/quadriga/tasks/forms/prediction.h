#pragma once

#include "quadriga/formats/form_page.h"
#include "quadriga/tasks/task.h"

// What `predict` writes for a page.
namespace quadriga::forms {

struct ScoredLink {
  FormLink link;
  double probability = 0;
};

struct PagePrediction {
  const FormPage& page;
  int64_t example_id;
  std::vector<FormEntity> entities;  // of the page's words
  std::vector<ScoredLink> links;     // between those

  // In the format that pages are read in, so that one model's output is another's input.
  Json record() const;
  // An SVG file that holds the page's image, with the entities and links over it.
  Attachment drawing() const;
};

// The runs of words that `tags` mark, and the remaining words as "other".
std::vector<FormEntity> entities_tagged(const FormPage& page, const std::vector<std::string>& tags);

}  // namespace quadriga::forms

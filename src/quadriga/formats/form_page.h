#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "quadriga/base/json.h"

namespace quadriga {

// In pixels, from the page's top left corner.
struct Box {
  double left = 0, top = 0, right = 0, bottom = 0;

  bool operator==(const Box&) const = default;
  Box joined(const Box& other) const {
    return {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
            std::max(bottom, other.bottom)};
  }
};

struct FormWord {
  std::string text;
  Box box;
};

struct FormEntity {
  Json id;            // the file's own
  std::string label;  // in lower case; empty on a page without labels
  std::string text;
  Box box;
  size_t begin = 0, end = 0;  // its words, among the page's; it may have none
};

// By places among the page's entities.
struct FormLink {
  size_t head = 0, tail = 0;

  auto operator<=>(const FormLink&) const = default;
};

struct FormPage {
  std::string name;
  std::string origin;           // its file, and its place there, for a message
  std::filesystem::path image;  // empty if none was found
  double width = 0, height = 0;
  std::vector<FormWord> words;  // none of them blank
  std::vector<FormEntity> entities;
  std::vector<FormLink> links;  // sorted, and each once
  bool has_labels = false;
  bool has_links = false;   // whether they are known: the page may have none
  std::string fingerprint;  // of all that a model can learn from it

  std::span<const FormWord> words_of(const FormEntity& entity) const {
    return std::span(words).subspan(entity.begin, entity.end - entity.begin);
  }
};

}  // namespace quadriga

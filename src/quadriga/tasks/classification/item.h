#pragma once

#include "quadriga/tasks/classification/labels.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/row_file.h"

namespace quadriga::classification {

// What an Example holds.
struct Item {
  std::vector<int32_t> ids, type_ids;
  std::optional<Gold> gold;
  std::string origin;
};

inline const Item& item_of(const Example& example) { return example.data.object<Item>(); }

// A RowFile::Encode for rows of a text, perhaps a second text, and a label.
struct ItemEncoder {
  std::shared_ptr<const Pretrained> pretrained;
  std::shared_ptr<const Labels> labels;
  int64_t longest;
  Stage stage;

  Encoded operator()(const Row& row, const std::string& place) const;
};

}  // namespace quadriga::classification

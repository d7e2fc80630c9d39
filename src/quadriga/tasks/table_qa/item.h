#pragma once

#include "quadriga/data/example.h"
#include "quadriga/tables/draft.h"

namespace quadriga::table_qa {

// What an Example holds.
struct Item {
  tables::Question question;
  std::optional<tables::Target> target;
  tables::Tree programs;  // that give the target; none if the search found none, or was not run
  std::string origin;
};

inline const Item& item_of(const Example& example) { return example.data.object<Item>(); }

}  // namespace quadriga::table_qa

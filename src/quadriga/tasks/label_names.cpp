#include "quadriga/tasks/label_names.h"

#include <algorithm>
#include <set>

#include "quadriga/base/strings.h"

namespace quadriga {

std::vector<std::string> unnamed_labels(int64_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int64_t id = 0; id < count; ++id) names.push_back(cat("LABEL_", id));
  return names;
}

std::optional<std::vector<std::string>> labels_for_head(const std::vector<std::string>& of_head,
                                                        const std::vector<std::string>& wanted) {
  const std::set<std::string> known(of_head.begin(), of_head.end());
  if (std::ranges::all_of(wanted, [&](const auto& name) { return known.contains(name); })) {
    return of_head;
  }
  if (of_head == unnamed_labels(std::ssize(wanted))) return wanted;
  return std::nullopt;
}

Json label_entries(const std::vector<std::string>& names) {
  Json entries;
  for (int64_t id = 0; id < std::ssize(names); ++id) {
    entries["id2label"][cat(id)] = names[id];
    entries["label2id"][names[id]] = id;
  }
  return entries;
}

}  // namespace quadriga

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/formats/tagged_text.h"
#include "quadriga/metrics/tag_scheme.h"

namespace quadriga::tagging {

inline constexpr size_t kMostLabels = 4096;

// The tags that a head can give, by id.
class Labels {
 public:
  Labels(std::vector<std::string> names, TagScheme scheme);

  const std::vector<std::string>& names() const { return names_; }
  int64_t size() const { return std::ssize(names_); }
  TagScheme scheme() const { return scheme_; }
  std::optional<int64_t> id(const std::string& name) const;

 private:
  std::vector<std::string> names_;
  TagScheme scheme_;
  std::map<std::string, int64_t> ids_;
};

[[noreturn]] void refuse_unknown_tag(const std::string& file, int64_t line, const std::string& tag,
                                     const std::vector<std::string>& labels);

// The labels of a training file: `given` (--labels) if there are any, which must then cover the
// file; otherwise its tags, O first and then by type.
std::vector<std::string> labels_in(const std::string& file, const std::vector<Sentence>& sentences,
                                   const std::vector<std::string>& given);

// Refuses span tags among which something else stands for O. `source` is named then.
TagScheme detect_scheme(const std::string& source, const std::vector<Sentence>& sentences);

// Names the tags of `file` that the head cannot give, and counts the sequences that break the
// scheme.
void report_odd_tags(const std::string& file, const std::vector<Sentence>& sentences,
                     const Labels& labels);

}  // namespace quadriga::tagging

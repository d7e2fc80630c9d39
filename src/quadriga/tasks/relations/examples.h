#pragma once

#include <set>

#include "quadriga/tasks/forms/page_view.h"

namespace quadriga::relations {

inline const std::vector<std::string> kUsualLinkTypes{"question:answer"};

// The labels that a link may join.
class LinkTypes {
 public:
  // Each is "head:tail".
  explicit LinkTypes(const std::vector<std::string>& names);

  // Both are sorted.
  std::vector<std::string> names() const;
  const std::vector<std::string>& labels() const { return labels_; }
  bool joins(const std::string& head, const std::string& tail) const {
    return types_.contains({head, tail});
  }

 private:
  std::set<std::pair<std::string, std::string>> types_;
  std::vector<std::string> labels_;
};

// An entity that a link may join.
struct Candidate {
  size_t entity;  // among the page's
  int64_t label;  // among those of the LinkTypes
};

struct Pair {
  int32_t head, tail;  // among the candidates
  // How many of the tail's other heads are nearer to it, and of the head's other tails.
  int32_t nearer_heads = 0, nearer_tails = 0;
  bool is_linked = false;
};

// What an Example of this task holds: a whole page, with all its windows. So a link may join
// entities of different windows.
struct LinkedPage {
  std::shared_ptr<const FormPage> page;
  tagging::Windows windows;
  forms::PageView view;
  std::vector<Candidate> candidates;
  std::vector<int32_t> rows;  // the place in the windows' ids of each one's first token
  std::vector<Pair> pairs;    // all that are of one of the types
  int64_t turned_links = 0;   // that the file has from tail to head
  int64_t other_links = 0;    // of no type that is asked for

  FormLink link(const Pair& pair) const {
    return {candidates[pair.head].entity, candidates[pair.tail].entity};
  }
};

inline const LinkedPage& linked(const Example& example) {
  return example.data.object<LinkedPage>();
}

struct PageEncoder {
  static constexpr size_t kMostPairs = 250'000;

  const Tokenizer& tokenizer;
  const StackSpec& model;
  const tagging::Windowing& windowing;
  const LinkTypes& types;

  LinkedPage encode(std::shared_ptr<const FormPage> page) const;
};

}  // namespace quadriga::relations

#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/tables/draft.h"
#include "quadriga/tables/search.h"

namespace quadriga::tables {

// A search whose results are kept, in one file for each table. Entries are found by the content of
// the table, the question and the answer, and are run again before they are trusted.
class ProgramCache {
 public:
  // With an empty `folder`, nothing is read or written.
  ProgramCache(const Search& search, fs::path folder)
      : search_(search), folder_(std::move(folder)) {}

  // $XDG_CACHE_HOME/quadriga/programs, or the same under ~/.cache. Empty if there is neither.
  static fs::path usual_folder();

  // `answer` is the text that `target` was made from. Threads may call it at once.
  Tree programs(const Question& question, const Target& target, const std::string& answer);
  // How many of those calls had to search.
  int64_t searches() const { return searches_; }

  // A folder that cannot be written is a warning.
  void save();

 private:
  struct Shelf {
    Json entries = Json::object();
    bool has_changed = false;
  };

  std::string file_for(const Table& table) const;
  Json stored(const std::string& file, const std::string& key);

  Search search_;
  fs::path folder_;
  std::mutex mutex_;
  std::map<std::string, Shelf> shelves_;  // by file name
  std::atomic<int64_t> searches_ = 0;
};

}  // namespace quadriga::tables

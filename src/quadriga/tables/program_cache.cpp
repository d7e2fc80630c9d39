#include "quadriga/tables/program_cache.h"

#include <unistd.h>

#include <utility>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga::tables {
namespace {

// Raise it with any change to the language, the grammar or the costs.
constexpr int kSearchVersion = 1;

std::optional<Tree> checked(const Json& entry, const Grammar& grammar, const Question& question,
                            const Target& target) {
  try {
    const auto programs = entry.get<std::vector<Program>>();
    for (const Program& program : programs) {
      if (!execute(program, question).is(target)) return std::nullopt;
    }
    return Tree(programs, grammar, question);
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

fs::path ProgramCache::usual_folder() {
  fs::path root = variable("XDG_CACHE_HOME");
  if (root.empty() && !variable("HOME").empty()) root = fs::path(variable("HOME")) / ".cache";
  return root.empty() ? root : root / "quadriga" / "programs";
}

std::string ProgramCache::file_for(const Table& table) const {
  const std::string settings =
      cat(kSearchVersion, " ", search_.grammar.most_calls, " ", search_.most_programs, " ",
          search_.margin, " ", search_.most_cost);
  return Hasher().add(table.hash).add(settings).hex() + ".json";
}

Json ProgramCache::stored(const std::string& file, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto [shelf, is_new] = shelves_.try_emplace(file);
  if (is_new && !folder_.empty()) {
    try {
      shelf->second.entries = read_json_object(folder_ / file);
    } catch (const UserError&) {
      shelf->second.entries = Json::object();  // absent or damaged, it is made anew
    }
  }
  return shelf->second.entries.value(key, Json());
}

Tree ProgramCache::programs(const Question& question, const Target& target,
                            const std::string& answer) {
  Hasher hasher;
  for (const Word& word : question.words) hasher.add(word.text);
  for (const Entity& entity : question.entities) hasher.add(entity.text);
  const std::string key = hasher.add(answer).hex();
  const std::string file = file_for(*question.table);
  if (const Json entry = stored(file, key); !entry.is_null()) {
    if (auto tree = checked(entry, search_.grammar, question, target)) return std::move(*tree);
  }
  ++searches_;
  const std::vector<Program> found = search_.programs(question, target);
  {
    const std::scoped_lock lock(mutex_);
    shelves_[file].entries[key] = found;
    shelves_[file].has_changed = true;
  }
  return {found, search_.grammar, question};
}

// Workers may write the same file at once, so each has a name of its own until it is whole.
void ProgramCache::save() {
  const std::scoped_lock lock(mutex_);
  try {
    for (auto& [file, shelf] : shelves_) {
      if (folder_.empty() || !std::exchange(shelf.has_changed, false)) continue;
      fs::create_directories(folder_);
      const fs::path own = folder_ / cat(file, ".", ::gettid());
      write_file(own, shelf.entries.dump());
      fs::rename(own, folder_ / file);
    }
  } catch (const std::system_error& error) {
    log::warning(cat("The programs that were found are not cached: ", error.what(),
                     ". Choose another --search_cache_dir."));
    folder_.clear();
  }
}

}  // namespace quadriga::tables

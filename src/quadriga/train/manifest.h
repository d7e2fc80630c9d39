#pragma once

#include <map>
#include <string>

#include "quadriga/train/identity.h"

namespace quadriga {

// quadriga.json: which run wrote the files of a checkpoint or an output folder, and which files
// those are. Only files that a manifest lists are ever replaced or removed.
struct Manifest {
  static constexpr const char* kName = "quadriga.json";
  static constexpr int64_t kFormat = 1;

  RunIdentity run;
  std::map<std::string, std::string> files;  // each name, with its checksum
  bool finished = false;                     // of an output folder: the run got to its end

  static bool exists_in(const fs::path& folder);
  // A malformed or newer manifest is a UserError.
  static Manifest read(const fs::path& folder);
  void write(const fs::path& folder) const;

  // Lists every file in `folder`.
  void add_files_of(const fs::path& folder);
  // A listed file that is missing or altered is a UserError.
  void verify(const fs::path& folder) const;
  void remove_files(const fs::path& folder) const;
};

}  // namespace quadriga

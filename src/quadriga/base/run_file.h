#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "quadriga/base/setting.h"

namespace quadriga {

// Whether the name ends in .json, .yaml or .yml.
bool is_run_file(const std::filesystem::path& path);

// The settings in a file that maps option names to values. A malformed file is a UserError.
std::vector<Setting> read_run_file(const std::filesystem::path& path);

// The same for JSON text. `source` opens the messages about it.
std::vector<Setting> read_json_settings(const std::string& text, const std::string& source);

}  // namespace quadriga

#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

namespace quadriga {

using Json = nlohmann::json;

// The object that a file holds. A missing or malformed file is a UserError.
Json read_json_object(const std::filesystem::path& path);

// Indented, through write_file.
void write_json(const std::filesystem::path& path, const Json& json);

}  // namespace quadriga

#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Cells, and the names of files, columns and JSON keys. Names match in any case.
namespace quadriga {

// Without spaces, tabs and CRs at its ends.
std::string_view trim(std::string_view text);

// The position of `name`; an exact match comes first.
std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view name);

// The positions of the names that usually hold a sentence's words, or its tags. Only the likeliest
// kind is returned (tokens before text; ner_tags before tags before pos_tags), so more than one
// position means that the user must choose.
std::vector<size_t> usual_word_fields(const std::vector<std::string>& names);
std::vector<size_t> usual_tag_fields(const std::vector<std::string>& names);

bool has_extension(const std::filesystem::path& path,
                   std::initializer_list<std::string_view> extensions);
bool has_json_extension(const std::filesystem::path& path);

// The end of a reader's line in the log, "; skipped 2 empty rows", from counts by noun.
std::string describe_skipped(const std::map<std::string, int64_t>& skipped);

}  // namespace quadriga

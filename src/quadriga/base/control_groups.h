#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// What a container, or a scheduler's job, allows this process. Each limit is the tightest from the
// root of the hierarchy down to the process's own group. `root` stands in for "/" in tests.
namespace quadriga::control_groups {

std::optional<double> cores(const std::filesystem::path& root = "/");

// The bytes that can still be taken. Cached files count as free, since the kernel drops them first.
std::optional<int64_t> free_memory(const std::filesystem::path& root = "/");

}  // namespace quadriga::control_groups

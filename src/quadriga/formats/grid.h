#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace quadriga {

// A whole table as text. Cells are trimmed, and every row has one for each name.
struct Grid {
  static constexpr int64_t kMostRows = 10'000;
  static constexpr int64_t kMostColumns = 100;
  static constexpr int64_t kMostBytes = 16 << 20;

  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> skipped;  // kinds of row that were left out: "a title row"
};

// A CSV or TSV file with a header. A CSV file may escape its quotes with backslashes, if it
// encloses every cell and escapes its backslashes too, as WikiTableQuestions does.
Grid read_grid(const std::filesystem::path& path);

}  // namespace quadriga

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

// What a layout model has beyond a text encoder.
namespace quadriga {

// A box's edges run from 0 to this, across the page and down it.
inline constexpr int64_t kPageScale = 1000;

// A ResNeXt with frozen batch norms, under a feature pyramid whose finest level is pooled to a
// grid.
struct BackboneSpec {
  static constexpr int64_t kImageSide = 224;

  std::string name;
  std::array<int64_t, 4> depths{};  // of the stages res2 to res5
  int64_t stem_width = 0;
  int64_t inner_width = 0, outer_width = 0;  // of res2's bottlenecks; each stage doubles them
  int64_t groups = 0;
  bool strides_first = false;  // in a bottleneck's first convolution, and not in its second
  int64_t frozen_stages = 0;   // the stem is the first
  std::array<float, 3> mean{}, deviation{};  // of blue, green and red
  int64_t width = 0;                         // of the pyramid
  int64_t rows = 0, columns = 0;             // of the grid

  int64_t cells() const { return rows * columns; }
};

// A bias on attention for each head and each bucket of distance. An empty name means none.
struct DistanceTable {
  std::string name;
  int64_t buckets = 0;
  int64_t farthest = 0;
};

// Each cell of the page's image is a token that follows the text of every window.
struct VisionSpec {
  BackboneSpec backbone;
  std::string projection, norm;
  std::string segment;  // a vector that the cells share; optional
  DistanceTable along_text, across_page, down_page;
};

// Tables for a box's four edges, its height and its width.
struct PageSpec {
  int64_t coordinates = 0;  // rows of each
  // The six vectors are added if each has the model's width, and else set side by side.
  int64_t edge_width = 0, size_width = 0;
  std::optional<VisionSpec> vision;
};

}  // namespace quadriga

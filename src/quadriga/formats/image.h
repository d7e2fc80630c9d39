#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace quadriga {

struct Image {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<uint8_t> pixels;  // [height, width, 3]: red, green, blue
};

// A PNG or JPEG file, told apart by its content. Sizes and pixels are as a viewer shows them:
// turned as a JPEG's EXIF tag says, and on white where a PNG is transparent. Any fault is a
// UserError.
class ImageFile {
 public:
  static constexpr int64_t kMostPixels = 100'000'000;

  // Decodes only the header.
  explicit ImageFile(std::filesystem::path path);

  int64_t width() const { return is_sideways() ? stored_height_ : stored_width_; }
  int64_t height() const { return is_sideways() ? stored_width_ : stored_height_; }
  const std::string& bytes() const { return bytes_; }
  const char* media_type() const { return is_png_ ? "image/png" : "image/jpeg"; }

  Image decode() const;

 private:
  bool is_sideways() const { return orientation_ > 4; }
  // Each sets the stored size of `image`, and its pixels if it is `whole`.
  void read_png(Image& image, bool whole) const;
  void read_jpeg(Image& image, bool whole) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  std::filesystem::path path_;
  std::string bytes_;
  bool is_png_;
  int orientation_ = 1;  // EXIF's, from 1 to 8
  int64_t stored_width_ = 0, stored_height_ = 0;
};

}  // namespace quadriga

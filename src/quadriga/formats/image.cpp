#include "quadriga/formats/image.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <memory>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using namespace std::string_view_literals;

// Bytes past the end read as 0.
size_t number_at(std::string_view bytes, size_t at, size_t count, bool big_endian = true) {
  size_t number = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t place = at + (big_endian ? i : count - 1 - i);
    number = number << 8 | (place < bytes.size() ? static_cast<uint8_t>(bytes[place]) : 0);
  }
  return number;
}

// From the first directory of the EXIF segment, which libjpeg-turbo does not look into.
int orientation_of(std::string_view jpeg) {
  constexpr size_t kFirstSegment = 0xFFC0, kStartOfScan = 0xFFDA, kExifSegment = 0xFFE1;
  constexpr size_t kOrientationTag = 0x112, kEntryBytes = 12;
  for (size_t at = 2; at + 4 < jpeg.size(); at += 2 + number_at(jpeg, at + 2, 2)) {
    const size_t marker = number_at(jpeg, at, 2);
    if (marker < kFirstSegment || marker == kStartOfScan) break;
    if (marker != kExifSegment || !jpeg.substr(at + 4).starts_with("Exif\0\0"sv)) continue;
    const std::string_view tiff = jpeg.substr(at + 10);
    const auto field = [&](size_t place, size_t count) {
      return number_at(tiff, place, count, tiff.starts_with("MM"));
    };
    const size_t directory = field(4, 4);
    for (size_t i = 0; i < field(directory, 2); ++i) {
      const size_t entry = directory + 2 + i * kEntryBytes;
      const auto value = static_cast<int>(field(entry + 8, 2));
      if (field(entry, 2) == kOrientationTag && value >= 1 && value <= 8) return value;
    }
    break;
  }
  return 1;
}

Image upright(const Image& stored, int orientation) {
  const bool sideways = orientation > 4;
  const bool from_right = sideways ? orientation > 6 : orientation == 2 || orientation == 3;
  const bool from_bottom = sideways ? orientation == 6 || orientation == 7 : orientation > 2;
  Image image{sideways ? stored.height : stored.width, sideways ? stored.width : stored.height};
  image.pixels.reserve(stored.pixels.size());
  for (int64_t row = 0; row < image.height; ++row) {
    for (int64_t column = 0; column < image.width; ++column) {
      int64_t x = sideways ? row : column;
      int64_t y = sideways ? column : row;
      if (from_right) x = stored.width - 1 - x;
      if (from_bottom) y = stored.height - 1 - y;
      std::copy_n(&stored.pixels[3 * (y * stored.width + x)], 3, std::back_inserter(image.pixels));
    }
  }
  return image;
}

// A JPEG holds its four inks inverted.
void inks_to_light(std::vector<uint8_t>& pixels) {
  const size_t count = pixels.size() / 4;
  for (size_t i = 0; i < count; ++i) {
    const int black = pixels[4 * i + 3];
    for (size_t c = 0; c < 3; ++c) pixels[3 * i + c] = (pixels[4 * i + c] * black + 127) / 255;
  }
  pixels.resize(3 * count);
}

}  // namespace

ImageFile::ImageFile(std::filesystem::path path)
    : path_(std::move(path)), bytes_(read_file(path_)), is_png_(bytes_.starts_with("\x89PNG")) {
  if (!is_png_ && !bytes_.starts_with("\xFF\xD8")) refuse("this is neither a PNG nor a JPEG");
  Image image;
  is_png_ ? read_png(image, false) : read_jpeg(image, false);
  if (image.width * image.height > kMostPixels) {
    throw UserError(cat(path_.string(), ": the image has ", image.width, " x ", image.height,
                        " pixels; the limit is ", counted(kMostPixels, "pixel")),
                    "Scale it down, and its boxes with it.");
  }
  stored_width_ = image.width;
  stored_height_ = image.height;
  if (!is_png_) orientation_ = orientation_of(bytes_);
}

Image ImageFile::decode() const {
  Image image;
  is_png_ ? read_png(image, true) : read_jpeg(image, true);
  if (orientation_ != 1) image = upright(image, orientation_);
  return image;
}

void ImageFile::read_png(Image& image, bool whole) const {
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> release(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, bytes_.data(), bytes_.size()) == 0)
    refuse(png.message);
  image = {png.width, png.height};
  if (!whole) return;
  png.format = PNG_FORMAT_RGB;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  image.pixels.resize(3 * image.width * image.height);
  const png_color white{255, 255, 255};
  if (png_image_finish_read(&png, &white, image.pixels.data(), 0, nullptr) == 0)
    refuse(png.message);
}

void ImageFile::read_jpeg(Image& image, bool whole) const {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  // Scanners write files that draw harmless warnings.
  const auto check = [&](int status) {
    if (status == 0) return;
    const std::string message = tjGetErrorStr2(decoder.get());
    if (tjGetErrorCode(decoder.get()) == TJERR_FATAL || lower_case(message).contains("premature")) {
      refuse(message);
    }
  };
  const auto* bytes = reinterpret_cast<const unsigned char*>(bytes_.data());
  int width = 0, height = 0, subsampling = 0, colours = 0;
  check(tjDecompressHeader3(decoder.get(), bytes, bytes_.size(), &width, &height, &subsampling,
                            &colours));
  if (width < 1 || height < 1) refuse("it has no pixels");
  image = {width, height};
  if (!whole) return;
  const bool has_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  image.pixels.resize((has_inks ? 4 : 3) * image.width * image.height);
  check(tjDecompress2(decoder.get(), bytes, bytes_.size(), image.pixels.data(), width, 0, height,
                      has_inks ? TJPF_CMYK : TJPF_RGB, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS));
  if (has_inks) inks_to_light(image.pixels);
}

void ImageFile::refuse(const std::string& cause) const {
  throw UserError(cat(path_.string(), ": cannot read the image: ", cause),
                  "Save the page again, as PNG or JPEG.");
}

}  // namespace quadriga

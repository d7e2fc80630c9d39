// Writes each image that it is given to standard output: its size on a line, then its pixels.

#include <iostream>
#include <span>

#include "quadriga/base/error.h"
#include "quadriga/formats/image.h"

int main(int count, char** words) try {
  for (const char* path : std::span(words, count).subspan(1)) {
    const quadriga::ImageFile file(path);
    const quadriga::Image image = file.decode();
    std::cout << file.width() << " " << file.height() << "\n"
              << std::string(image.pixels.begin(), image.pixels.end());
  }
} catch (const quadriga::UserError& error) {
  std::cerr << error.what();
  return quadriga::kUserErrorStatus;
}

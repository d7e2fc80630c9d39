#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "quadriga/base/json.h"
#include "quadriga/formats/line_reader.h"

namespace quadriga {

// Streams the objects of a JSON Lines file, or of a file that is one JSON array. An object may run
// over several lines, and is held to the size limit of one.
class JsonReader {
 public:
  static constexpr int kDeepest = 128;  // levels of nesting in a record

  explicit JsonReader(const Input& input) : lines_(input) {}

  // The next object. Anything else in the file is a UserError.
  std::optional<Json> next();

  // Where the object last returned starts, from 1.
  int64_t line() const { return line_; }
  // Its text, which has the order of the keys that a Json loses.
  const std::string& text() const { return text_; }

 private:
  enum class Place : uint8_t {
    kStart,
    kBetweenLines,
    kAfterBracket,
    kAfterRecord,
    kAfterComma,
    kEnd
  };

  bool find_record();
  // Moves past white space, over lines. False at the end of the file.
  bool skip_space();
  std::string take_record();
  [[noreturn]] void refuse(std::string_view expected) const;

  LineReader lines_;
  std::string_view rest_;  // of the current line
  Place place_ = Place::kStart;
  int64_t line_ = 0;
  std::string text_;
};

// Whether the file opens with JSON rather than with a word that is a bracket.
bool starts_like_json(const Input& input);

}  // namespace quadriga

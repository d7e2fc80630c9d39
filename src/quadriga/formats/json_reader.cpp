#include "quadriga/formats/json_reader.h"

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr std::string_view kSpace = " \t\r";
constexpr const char* kRemedy = "Write one JSON object a line, or one JSON array of objects.";

// The library's message without its code, its position in the record, or the text that it read.
std::string reason(const Json::exception& error) {
  std::string_view what = error.what();
  what = what.substr(0, what.find("; last read"));
  const size_t dash = what.find(" - ");
  constexpr size_t kLongest = 160;
  return std::string(
      what.substr(dash == std::string_view::npos ? what.find(' ') + 1 : dash + 3, kLongest));
}

}  // namespace

std::optional<Json> JsonReader::next() {
  if (!find_record()) return std::nullopt;
  line_ = lines_.number();
  text_ = take_record();
  try {
    return Json::parse(text_);
  } catch (const Json::exception& error) {
    throw UserError(cat(locate(lines_.path(), line_),
                        ": the record that starts here is not valid JSON: ", reason(error)),
                    "Correct the record, or remove it.");
  }
}

bool JsonReader::find_record() {
  while (skip_space()) {
    const char next = rest_.front();
    if (place_ == Place::kEnd) refuse("nothing after the array");
    if (next == '{' && place_ != Place::kAfterRecord) {
      const bool in_array = place_ == Place::kAfterBracket || place_ == Place::kAfterComma;
      place_ = in_array ? Place::kAfterRecord : Place::kBetweenLines;
      return true;
    }
    if (next == '[' && place_ == Place::kStart) {
      place_ = Place::kAfterBracket;
    } else if (next == ',' && place_ == Place::kAfterRecord) {
      place_ = Place::kAfterComma;
    } else if (next == ']' && (place_ == Place::kAfterRecord || place_ == Place::kAfterBracket)) {
      place_ = Place::kEnd;
    } else {
      refuse(place_ == Place::kAfterRecord ? "a comma or ]" : "a JSON object");
    }
    rest_.remove_prefix(1);
  }
  if (place_ != Place::kStart && place_ != Place::kBetweenLines && place_ != Place::kEnd) {
    refuse("the rest of the array");
  }
  return false;
}

bool JsonReader::skip_space() {
  while (true) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpace), rest_.size()));
    if (!rest_.empty()) return true;
    const auto line = lines_.next();
    if (!line) return false;
    rest_ = *line;
  }
}

// Takes text up to the bracket that closes the record. Where there is none, the parser says why.
std::string JsonReader::take_record() {
  std::string text;
  int depth = 0;
  bool in_string = false;
  do {
    size_t taken = 0;
    do {
      const char c = rest_[taken++];
      if (c == '"') {
        in_string = !in_string;
      } else if (in_string) {
        if (c == '\\' && taken < rest_.size()) ++taken;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if (c == '}' || c == ']') {
        --depth;
      }
    } while (depth > 0 && depth <= kDeepest && taken < rest_.size());
    text.append(text.empty() ? "" : "\n").append(rest_.substr(0, taken));
    rest_.remove_prefix(taken);

    if (depth > kDeepest || text.size() > LineReader::kLongestLine) {
      throw UserError(
          cat(locate(lines_.path(), line_), ": the record that starts here is ",
              depth > kDeepest ? cat("nested deeper than ", kDeepest, " levels")
                               : cat("larger than ", LineReader::kLongestLine >> 20, " MiB")),
          "Check that its brackets close.");
    }
  } while (depth > 0 && !in_string && skip_space());
  return text;
}

void JsonReader::refuse(std::string_view expected) const {
  throw UserError(cat(locate(lines_.path(), lines_.number()), ": expected ", expected, ", found ",
                      rest_.empty() ? "the end of the file" : quote(rest_)),
                  kRemedy);
}

bool starts_like_json(const Input& input) {
  std::string start;
  LineReader lines(input.preview());
  while (start.size() < 3) {
    const auto line = lines.next();
    if (!line) break;
    for (size_t i = 0; i < line->size() && start.size() < 3; ++i) {
      if (!kSpace.contains((*line)[i])) start += (*line)[i];
    }
  }
  return start.starts_with(R"({")") || start == R"([{")" || start == R"([[")" || start == "{}{";
}

}  // namespace quadriga

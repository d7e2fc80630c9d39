#include "quadriga/base/json.h"

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// Copying and printing JSON recurse, so its depth is bounded where it comes in.
constexpr int kDeepest = 128;

bool is_deeper_than(const Json& json, int levels) {
  if (!json.is_structured()) return false;
  return levels == 0 || std::any_of(json.begin(), json.end(), [&](const Json& item) {
           return is_deeper_than(item, levels - 1);
         });
}

}  // namespace

Json read_json_object(const std::filesystem::path& path) {
  const char* remedy = "Correct the file, or restore it from where it came.";
  Json json;
  try {
    json = Json::parse(read_file(path));
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw UserError(cat(path.string(), ": not valid JSON: ", what.substr(what.find(' ') + 1)),
                    remedy);
  }
  if (!json.is_object()) {
    throw UserError(cat(path.string(), ": expected a JSON object, found ", json.type_name()),
                    remedy);
  }
  if (is_deeper_than(json, kDeepest)) {
    throw UserError(cat(path.string(), ": nested too deeply; the limit is ", kDeepest, " levels"),
                    remedy);
  }
  return json;
}

void write_json(const std::filesystem::path& path, const Json& json) {
  write_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace quadriga

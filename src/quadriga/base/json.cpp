#include "quadriga/base/json.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"

namespace quadriga {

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
  return json;
}

void write_json(const std::filesystem::path& path, const Json& json) {
  write_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace quadriga

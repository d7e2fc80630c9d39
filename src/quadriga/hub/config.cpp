#include "quadriga/hub/config.h"

#include <charconv>
#include <limits>
#include <map>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/model_files.h"

namespace quadriga {
namespace {

constexpr const char* kRemedy = "Correct the file, or restore it from where it came.";

std::string shown(const Json& value) {
  if (value.is_string()) return quote(value.get<std::string>());
  return value.is_structured() ? cat("an ", value.type_name()) : value.dump();
}

bool is_int64(const Json& value) {
  return value.is_number_unsigned() ? std::in_range<int64_t>(value.get<uint64_t>())
                                    : value.is_number_integer();
}

// "12", but not "012" or "12 ", which would let two keys name one id.
std::optional<size_t> parse_id(const std::string& key) {
  size_t id = 0;
  std::from_chars(key.data(), key.data() + key.size(), id);
  return std::to_string(id) == key ? std::optional(id) : std::nullopt;
}

}  // namespace

ModelConfig ModelConfig::load(const fs::path& folder) {
  const fs::path path = folder / kConfigFile;
  std::error_code error;
  if (!fs::exists(path, error) && !error) {
    throw UserError(cat(folder.string(), ": found no ", kConfigFile),
                    "Name a model's folder, such as one written by save_pretrained.");
  }
  return {path, read_json_object(path)};
}

ModelConfig::ModelConfig(fs::path path, Json json)
    : path_(std::move(path)), json_(std::move(json)) {}

bool ModelConfig::has(const std::string& key) const {
  return json_.contains(key) && !json_.at(key).is_null();
}

template <class Value>
Value ModelConfig::read(const std::string& key, const std::optional<Value>& fallback,
                        const char* expected, bool (*accepts)(const Json&)) const {
  if (!has(key) && fallback) return *fallback;
  if (has(key) && accepts(json_.at(key))) return json_.at(key).get<Value>();
  throw UserError(cat(path_.string(), ": expected ", expected, " for ", quote(key), ", found ",
                      has(key) ? shown(json_.at(key)) : "no value"),
                  kRemedy);
}

ModelConfig ModelConfig::section(const std::string& key) const {
  return {path_, read<Json>(key, std::optional<Json>(std::in_place, Json::object()), "an object",
                            [](const Json& value) { return value.is_object(); })};
}

int64_t ModelConfig::size(const std::string& key, std::optional<int64_t> fallback) const {
  return read(key, fallback, "a positive integer below 2^31", [](const Json& value) {
    return is_int64(value) && value > 0 && value <= std::numeric_limits<int32_t>::max();
  });
}

int64_t ModelConfig::integer(const std::string& key, std::optional<int64_t> fallback) const {
  return read(key, fallback, "an integer", is_int64);
}

double ModelConfig::number(const std::string& key, std::optional<double> fallback) const {
  return read(key, fallback, "a number", [](const Json& value) { return value.is_number(); });
}

double ModelConfig::probability(const std::string& key, std::optional<double> fallback) const {
  return read(key, fallback, "a number from 0 to below 1",
              [](const Json& value) { return value.is_number() && value >= 0.0 && value < 1.0; });
}

bool ModelConfig::flag(const std::string& key, std::optional<bool> fallback) const {
  return read(key, fallback, "true or false", [](const Json& value) { return value.is_boolean(); });
}

std::string ModelConfig::text(const std::string& key,
                              const std::optional<std::string>& fallback) const {
  return read(key, fallback, "text", [](const Json& value) { return value.is_string(); });
}

void ModelConfig::require(const std::string& key, const Json& only_value) const {
  if (!has(key) || json_.at(key) == only_value) return;
  throw UserError(cat(path_.string(), ": ", quote(key), " is ", shown(json_.at(key)),
                      ", which is not implemented"),
                  cat("Choose a model where it is ",
                      only_value.is_null() ? "not set" : only_value.dump(), "."));
}

std::vector<std::string> ModelConfig::labels() const {
  if (!has("id2label")) return {};
  const auto fault = [&](const std::string& cause) {
    return UserError(cat(path_.string(), ": \"id2label\": ", cause), kRemedy);
  };
  const Json& id2label = json_.at("id2label");
  if (!id2label.is_object()) throw fault(cat("expected an object, found ", shown(id2label)));

  std::vector<std::string> labels(id2label.size());
  std::map<std::string, size_t> ids;
  for (const auto& [key, label] : id2label.items()) {
    const std::optional<size_t> id = parse_id(key);
    if (!id || *id >= labels.size()) {
      throw fault(cat("expected ids from 0 to ", labels.size() - 1, ", found ", quote(key)));
    }
    if (!label.is_string()) throw fault(cat("expected text for ", key, ", found ", shown(label)));
    labels[*id] = label.get<std::string>();
    if (const auto [first, added] = ids.emplace(labels[*id], *id); !added) {
      throw fault(cat("ids ", first->second, " and ", *id, " are both ", shown(label)));
    }
  }
  return labels;
}

}  // namespace quadriga

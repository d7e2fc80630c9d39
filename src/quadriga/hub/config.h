#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/files.h"
#include "quadriga/base/json.h"

namespace quadriga {

// A model's config.json. A key that is absent or null gives the fallback; without a fallback, or
// with a value of the wrong type or range, it is a UserError that names the file and the key.
class ModelConfig {
 public:
  static ModelConfig load(const fs::path& folder);
  // Any other file of settings.
  static ModelConfig read_file(const fs::path& path) { return {path, read_json_object(path)}; }
  // Settings that are in no file. Messages call them `name`.
  static ModelConfig of(Json json, const std::string& name) { return {name, std::move(json)}; }

  // The object under `key`, or an empty one.
  ModelConfig section(const std::string& key) const;

  const Json& json() const { return json_; }
  const fs::path& path() const { return path_; }

  bool has(const std::string& key) const;
  // From 1 to 2^31 - 1, so that the product of two sizes cannot overflow.
  int64_t size(const std::string& key, std::optional<int64_t> fallback = {}) const;
  int64_t integer(const std::string& key, std::optional<int64_t> fallback = {}) const;
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  // In [0, 1).
  double probability(const std::string& key, std::optional<double> fallback = {}) const;
  bool flag(const std::string& key, std::optional<bool> fallback = {}) const;
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {}) const;

  // For a key that changes the maths, of which only one value is implemented: refuses any other.
  void require(const std::string& key, const Json& only_value) const;

  // id2label in the order of its ids; empty if absent.
  std::vector<std::string> labels() const;

 private:
  ModelConfig(fs::path path, Json json);

  template <class Value>
  Value read(const std::string& key, const std::optional<Value>& fallback, const char* expected,
             bool (*accepts)(const Json&)) const;

  fs::path path_;
  Json json_;
};

}  // namespace quadriga

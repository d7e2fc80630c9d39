#include "quadriga/base/run_file.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using Form = Setting::Form;

// As in deepspeed.optimizer.params.lr. There must be a limit: a YAML mapping can contain itself.
constexpr int kDeepest = 4;

[[noreturn]] void reject_shape(const std::string& where) {
  throw UserError(cat(where, ": expected one mapping of option names to values"),
                  "Give each option as a key, such as \"learning_rate\": 2e-5.");
}

[[noreturn]] void reject_syntax(const std::string& where, std::string_view cause) {
  throw UserError(cat(where, ": ", cause), "Correct the file at that place.");
}

Json parse_json(const std::string& text, const std::string& source) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // The message goes on to quote the file, which may hold a credential.
    std::string_view what = error.what();
    what.remove_prefix(what.find(' ') + 1);
    reject_syntax(source, cat("not valid JSON: ", what.substr(0, what.find("; last read"))));
  }
}

// `before` is the start of each setting's `where`.
std::vector<Setting> json_settings(const Json& object, const std::string& before, int depth) {
  std::vector<Setting> settings;
  for (const auto& [key, value] : object.items()) {
    Setting setting{option_name(key), before + key};
    if (value.is_null() || (value.is_object() && value.empty())) {
      setting.form = Form::kNull;
    } else if (value.is_object() || std::ranges::any_of(value, &Json::is_structured)) {
      setting.form = Form::kMapping;
      if (value.is_object() && depth < kDeepest) {
        setting.entries = json_settings(value, setting.where + ".", depth + 1);
      }
    } else {
      setting.form = value.is_array() ? Form::kList : Form::kWords;
      for (const Json& item : value) {  // a scalar iterates over itself
        setting.words.push_back(item.is_string() ? item.get<std::string>() : item.dump());
      }
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

// YAML::Load stops at the first document, and YAML::LoadAll never returns from a stray comma.
bool has_second_document(const std::string& text) {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  struct Skip : YAML::EventHandler {
    void OnDocumentStart(Mark) override {}
    void OnDocumentEnd() override {}
    void OnNull(Mark, YAML::anchor_t) override {}
    void OnAlias(Mark, YAML::anchor_t) override {}
    void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
    void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
  } skip;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  parser.HandleNextDocument(skip);
  return parser.HandleNextDocument(skip);
}

class YamlFile {
 public:
  explicit YamlFile(const fs::path& path) : name_(path.string()), text_(read_file(path)) {
    // The parser's positions do not count a byte order mark.
    if (text_.starts_with("\xEF\xBB\xBF")) text_.erase(0, 3);
  }

  std::vector<Setting> settings() const {
    const YAML::Node root = parse();
    if (!root.IsMap()) reject_shape(name_);
    return entries(root, "", 1);
  }

 private:
  std::string at(const YAML::Mark& mark) const { return cat(name_, ":", mark.line + 1); }

  YAML::Node parse() const {
    try {
      if (has_second_document(text_)) reject_shape(name_);
      return YAML::Load(text_);
    } catch (const YAML::Exception& error) {
      reject_syntax(at(error.mark), "not valid YAML: " + error.msg);
    }
  }

  // `parents` are the keys above the mapping, each with a dot after it.
  std::vector<Setting> entries(const YAML::Node& map, const std::string& parents, int depth) const {
    std::vector<Setting> settings;
    for (const auto& entry : map) {
      if (!entry.first.IsScalar()) reject_shape(at(entry.first.Mark()));
      const std::string path = parents + entry.first.Scalar();
      settings.push_back(setting(entry.first, entry.second, path));
      if (entry.second.IsMap() && depth < kDeepest) {
        settings.back().entries = entries(entry.second, path + ".", depth + 1);
      }
    }
    return settings;
  }

  Setting setting(const YAML::Node& key, const YAML::Node& value, const std::string& path) const {
    Setting setting{option_name(key.Scalar()), cat(at(key.Mark()), ": ", path)};
    const auto is_nested = [](const YAML::Node& item) { return item.IsMap() || item.IsSequence(); };
    if (value.IsScalar()) {
      setting.words = {value.Scalar()};
    } else if (value.IsNull() || (value.IsMap() && value.size() == 0)) {
      setting.form = Form::kNull;
    } else if (value.IsMap() || std::any_of(value.begin(), value.end(), is_nested)) {
      setting.form = Form::kMapping;
    } else {
      setting.form = Form::kList;
      for (const YAML::Node& item : value) setting.words.push_back(item_text(item, setting));
    }
    return setting;
  }

  // In a list, NULL is a label like any other. The parser drops its spelling, but keeps its place.
  std::string item_text(const YAML::Node& item, const Setting& list) const {
    if (item.IsScalar()) return item.Scalar();
    const size_t start = std::min<size_t>(item.Mark().pos, text_.size());
    for (const char* spelling : {"null", "Null", "NULL", "~"}) {
      if (std::string_view(text_).substr(start).starts_with(spelling)) return spelling;
    }
    throw UserError(cat(list.where, ": the list has an empty item"), "Fill it in, or remove it.");
  }

  std::string name_;
  std::string text_;
};

}  // namespace

bool is_run_file(const fs::path& path) {
  const fs::path extension = path.extension();
  return extension == ".json" || extension == ".yaml" || extension == ".yml";
}

std::vector<Setting> read_run_file(const fs::path& path) {
  if (path.extension() == ".json") return read_json_settings(read_file(path), path.string());
  return YamlFile(path).settings();
}

std::vector<Setting> read_json_settings(const std::string& text, const std::string& source) {
  const Json root = parse_json(text, source);
  if (!root.is_object()) reject_shape(source);
  return json_settings(root, source + ": ", 1);
}

}  // namespace quadriga

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/field_choice.h"
#include "quadriga/formats/json_reader.h"
#include "quadriga/formats/row_source.h"

namespace quadriga {
namespace {

using KeyPath = std::vector<std::string>;

// Of the values that have no keys of their own, in the order of the record's text.
std::vector<KeyPath> paths_in(const std::string& record) {
  std::vector<KeyPath> paths;
  const auto note_key = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (event != Json::parse_event_t::key) return true;
    KeyPath path = paths.empty() ? KeyPath() : paths.back();
    if (depth > std::ssize(path) + 1) return false;  // inside a list
    if (depth > std::ssize(path) && !paths.empty()) paths.pop_back();
    path.resize(depth);
    path.back() = key.get<std::string>();
    paths.push_back(std::move(path));
    return false;  // the values are not kept
  };
  std::ignore = Json::parse(record, note_key);
  return paths;
}

std::vector<std::string> dotted(const std::vector<KeyPath>& paths) {
  std::vector<std::string> names(paths.size());
  std::ranges::transform(paths, names.begin(), [](const KeyPath& path) { return join(path, "."); });
  return names;
}

// Nothing where the record lacks it.
std::optional<Json> take(Json& record, const KeyPath& path) {
  Json* value = &record;
  for (const std::string& key : path) {
    const auto found = value->find(key);
    if (found == value->end()) return std::nullopt;
    value = &*found;
  }
  return std::make_optional(std::move(*value));
}

class JsonRows final : public RowSource {
 public:
  // The columns are the keys of the first records, since one record may leave out what is optional.
  JsonRows(const Input& input, std::vector<Field> fields)
      : path_(input.path()), fields_(std::move(fields)), records_(input) {
    constexpr size_t kMostRecords = 1000;
    constexpr size_t kMostBytes = 1 << 20;
    // Past this, a pipe would be waited on for more than its preview.
    constexpr size_t kMostStreamBytes = 32 << 10;
    const size_t most = input.is_stream() ? kMostStreamBytes : kMostBytes;
    std::set<KeyPath> seen;
    for (size_t bytes = 0; ahead_.size() < kMostRecords && bytes < most && read_ahead();) {
      for (KeyPath& path : paths_in(records_.text())) {
        if (seen.insert(path).second) paths_.push_back(std::move(path));
      }
      bytes += records_.text().size();
    }
    if (paths_.empty()) refuse_no_rows(path_);
    columns_ = {locate(path_, ahead_.front().line), dotted(paths_)};
    if (paths_.front().size() == 2 && paths_.front().back() == "0") {
      columns_.advice = R"(If pandas wrote the file, write it again with orient="records".)";
    }
    places_ = place_fields(columns_, fields_);
    chosen = names_at(columns_, places_);
  }

  std::optional<Row> next() override {
    if (ahead_.empty()) {
      if (!read_ahead()) return std::nullopt;
      place_latecomers(ahead_.front().object);
    }
    Record& record = ahead_.front();
    Row row{std::vector<Json>(fields_.size()), record.line};
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!places_[i]) continue;
      std::optional<Json> value = take(record.object, paths_[*places_[i]]);
      if (value) row.values[i] = std::move(*value);
      if (!value || fields_[i].is_text) check(i, row);
      if (fields_[i].takes_record) row.values[i] = record.text;
    }
    ahead_.pop_front();
    return row;
  }

  std::string origin() const override { return describe_choice(columns_, fields_, places_); }

 private:
  struct Record {
    Json object;
    int64_t line = 0;
    std::string text;  // if a field takes it
  };

  bool read_ahead() {
    auto object = records_.next();
    if (!object) return false;
    ahead_.push_back({std::move(*object), records_.line()});
    if (std::ranges::any_of(fields_, &Field::takes_record)) ahead_.back().text = records_.text();
    return true;
  }

  // An optional field that the first records lack starts where a usual key of its own appears.
  void place_latecomers(const Json& record) {
    for (size_t i = 0; i < fields_.size(); ++i) {
      for (const std::string& key : fields_[i].usual) {
        if (places_[i] || !record.contains(key) || std::ranges::contains(chosen, key)) continue;
        places_[i] = paths_.size();
        paths_.push_back({key});
        columns_.names.push_back(key);
        chosen[i] = key;
      }
    }
  }

  void check(size_t i, const Row& row) const {
    const Field& field = fields_[i];
    const Json& value = row.values[i];
    if (value.is_null() ? !field.required : value.is_string()) return;
    throw UserError(
        cat(locate(path_, row.line), ": expected ", field.is_text ? "a string" : "a value",
            " under ", quote(chosen[i]), ", found ",
            value.is_null() ? "null or no such key"
                            : cat("the ", value.type_name(), " ", quote(value.dump()))),
        cat("Correct or remove the record, or name another key with ", field.flag, "."));
  }

  std::filesystem::path path_;
  std::vector<Field> fields_;
  JsonReader records_;
  std::deque<Record> ahead_;
  std::vector<KeyPath> paths_;  // one for each column
  Columns columns_;
  FieldPlaces places_;
};

}  // namespace

std::unique_ptr<RowSource> json_rows(const Input& input, std::vector<Field> fields) {
  return std::make_unique<JsonRows>(input, std::move(fields));
}

std::vector<std::string> json_column_names(const Input& input) {
  JsonReader records(input.preview());
  if (!records.next()) refuse_no_rows(input.path());
  return dotted(paths_in(records.text()));
}

}  // namespace quadriga

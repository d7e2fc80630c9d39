#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace quadriga::tokenization {

// A value in one of a tokenizer's JSON files. Asking for what it is not gives a UserError that
// names the file and the path to the value. Views stay valid while any Spec of the file lives.
class Spec {
 public:
  Spec(std::string file_name, nlohmann::json root);

  bool is_text() const;
  bool is_list() const;

  bool flag() const;
  double number() const;
  int32_t id() const;  // a small whole number, 0 or more
  std::string_view text() const;
  std::string character() const;  // text of one character
  std::vector<Spec> items() const;
  std::vector<std::pair<std::string_view, Spec>> members() const;

  size_t size() const;  // of a list
  Spec at(size_t index) const;

  // Members of an object. A null counts as absent.
  std::optional<Spec> find(std::string_view key) const;
  Spec at(std::string_view key) const;
  // Whether the member is there, even as a null.
  bool mentions(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, std::string_view fallback) const;

  // Accounts for members that have no effect here.
  void skip(std::initializer_list<std::string_view> keys) const;
  // Refuses any member that was neither asked for nor skipped.
  void finish() const;

  // Whether this has a stage that `other` lacks, or another value for a setting that both have.
  bool contradicts(const nlohmann::json& other) const;
  // Moves a member out of the file, which leaves a null.
  nlohmann::json take(std::string_view key) const;

  std::string place() const;
  // The file is damaged.
  [[noreturn]] void fail(const std::string& cause) const;
  // The file is sound, but asks for something that is not implemented.
  [[noreturn]] void refuse(const std::string& feature) const;

 private:
  struct Document;

  Spec child(nlohmann::json& value) const;
  void expect(bool found, std::string_view kind) const;

  std::shared_ptr<Document> document_;
  nlohmann::json* value_;
  int depth_ = 0;
};

// Builds a component with the maker that its "type" names, and refuses settings left unread.
template <class Component>
Component make_component(
    const Spec& spec,
    std::initializer_list<std::pair<std::string_view, Component (*)(const Spec&)>> makers) {
  const std::string_view type = spec.at("type").text();
  for (const auto& [name, make] : makers) {
    if (name != type) continue;
    Component component = make(spec);
    spec.finish();
    return component;
  }
  spec.refuse("the type \"" + std::string(type) + "\"");
}

// One stage that runs those of a list in turn.
template <class Stage>
Stage make_sequence(const Spec& list, Stage (*make)(const Spec&)) {
  std::vector<Stage> stages;
  for (const Spec& item : list.items()) stages.push_back(make(item));
  return [stages = std::move(stages)](auto& subject) {
    for (const Stage& stage : stages) stage(subject);
  };
}

}  // namespace quadriga::tokenization

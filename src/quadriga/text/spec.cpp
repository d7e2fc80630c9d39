#include "quadriga/text/spec.h"

#include <unordered_set>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

constexpr int kMaxDepth = 32;
// Tables are indexed by id, so a damaged one must not be able to ask for gigabytes.
constexpr int32_t kMaxId = 4'000'000;

// Paths are searched for when a message needs one: a vocabulary has too many values to carry them.
std::optional<std::string> path_to(const Json* target, const Json& from, int depth) {
  if (depth == 0) return &from == target ? std::optional<std::string>("") : std::nullopt;
  if (!from.is_structured()) return std::nullopt;
  for (const auto& item : from.items()) {
    if (const auto rest = path_to(target, item.value(), depth - 1)) {
      return (from.is_array() ? "[" + item.key() + "]" : "." + item.key()) + *rest;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Spec::Document {
  std::string file_name;
  Json root;
  std::unordered_set<const Json*> read;
};

Spec::Spec(std::string file_name, Json root)
    : document_(std::make_shared<Document>()), value_(&document_->root) {
  document_->file_name = std::move(file_name);
  document_->root = std::move(root);
}

Spec Spec::child(Json& value) const {
  if (depth_ == kMaxDepth) fail("nested too deeply");
  Spec spec = *this;
  spec.value_ = &value;
  ++spec.depth_;
  return spec;
}

void Spec::expect(bool found, std::string_view kind) const {
  if (found) return;
  fail(cat("expected ", kind, ", found ",
           value_->is_structured() ? cat("an ", value_->type_name())
           : value_->is_string()   ? quote(text())
                                   : value_->dump()));
}

bool Spec::is_text() const { return value_->is_string(); }
bool Spec::is_list() const { return value_->is_array(); }

bool Spec::flag() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double Spec::number() const {
  expect(value_->is_number(), "a number");
  return value_->get<double>();
}

int32_t Spec::id() const {
  expect(value_->is_number_integer() && number() >= 0 && number() <= kMaxId,
         "a whole number from 0 to 4,000,000");
  return value_->get<int32_t>();
}

std::string_view Spec::text() const {
  expect(is_text(), "a string");
  return value_->get_ref<const std::string&>();
}

std::string Spec::character() const {
  expect(std::ranges::count_if(text(), starts_character) == 1, "one character");
  return std::string(text());
}

size_t Spec::size() const {
  expect(is_list(), "an array");
  return value_->size();
}

Spec Spec::at(size_t index) const {
  if (index >= size()) fail(cat("expected ", index + 1, " or more items, found ", size()));
  return child((*value_)[index]);
}

std::vector<Spec> Spec::items() const {
  std::vector<Spec> items;
  items.reserve(size());
  for (Json& item : *value_) items.push_back(child(item));
  return items;
}

std::vector<std::pair<std::string_view, Spec>> Spec::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string_view, Spec>> members;
  members.reserve(value_->size());
  for (auto& [key, value] : value_->get_ref<Json::object_t&>()) {
    members.emplace_back(key, child(value));
  }
  return members;
}

std::optional<Spec> Spec::find(std::string_view key) const {
  expect(value_->is_object(), "an object");
  const auto member = value_->find(std::string(key));
  if (member == value_->end() || member->is_null()) return std::nullopt;
  document_->read.insert(&*member);
  return child(*member);
}

Spec Spec::at(std::string_view key) const {
  std::optional<Spec> member = find(key);
  if (!member) fail(cat(quote(key), " is missing"));
  return *std::move(member);
}

bool Spec::mentions(std::string_view key) const { return value_->contains(key); }

bool Spec::flag(std::string_view key, bool fallback) const {
  const std::optional<Spec> member = find(key);
  return member ? member->flag() : fallback;
}

std::string Spec::text(std::string_view key, std::string_view fallback) const {
  const std::optional<Spec> member = find(key);
  return std::string(member ? member->text() : fallback);
}

void Spec::skip(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) find(key);
}

void Spec::finish() const {
  for (const auto& [key, member] : members()) {
    if (!member.value_->is_null() && !document_->read.contains(member.value_)) {
      refuse(cat("the setting ", quote(key)));
    }
  }
}

bool Spec::contradicts(const Json& other) const {
  if (value_->is_primitive()) return *value_ != other;
  if (value_->type() != other.type() || (is_list() && size() != other.size())) return true;
  size_t index = 0;
  for (const auto& item : other.items()) {
    const std::optional<Spec> own = is_list() ? at(index++) : find(item.key());
    if (own && own->contradicts(item.value())) return true;
  }
  return false;
}

Json Spec::take(std::string_view key) const {
  const std::optional<Spec> member = find(key);
  return member ? std::exchange(*member->value_, nullptr) : Json();
}

std::string Spec::place() const {
  const std::string path = path_to(value_, document_->root, depth_).value_or("");
  return path.empty() ? document_->file_name : cat(document_->file_name, ": ", path.substr(1));
}

void Spec::fail(const std::string& cause) const {
  throw UserError(cat(place(), ": ", cause), "Correct the file, or restore it from where it came.");
}

void Spec::refuse(const std::string& feature) const {
  throw UserError(cat(place(), ": ", feature, " is not supported"),
                  "Use a tokenizer without it; docs/tokenizers.md lists what is supported.");
}

}  // namespace quadriga::tokenization

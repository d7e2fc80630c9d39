#pragma once

#include <ATen/core/Tensor.h>

#include <any>
#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace quadriga {

// Any nesting of tensors, numbers, text, lists, maps and opaque objects. Examples, pieces, the
// state between blocks and per-example outputs are all Values, so whatever moves, detaches or
// gathers one of them needs to know nothing of its shape.
class Value {
 public:
  using List = std::vector<Value>;
  using Map = std::map<std::string, Value>;
  // A shared C++ object that the trainer carries and never looks into.
  struct Opaque {
    std::any pointer;
  };
  using Variant = std::variant<std::monostate, bool, int64_t, double, std::string, at::Tensor, List,
                               Map, Opaque>;

  Value() = default;
  template <class T>
    requires(!std::same_as<std::remove_cvref_t<T>, Value> && std::constructible_from<Variant, T>)
  Value(T&& content) : variant_(std::forward<T>(content)) {}

  template <class T>
  static Value opaque(std::shared_ptr<const T> object) {
    return Opaque{std::move(object)};
  }
  template <class Range>
  static Value list_of(const Range& items) {
    return List(items.begin(), items.end());
  }

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(variant_);
  }
  template <class T>
  const T& as() const {
    return std::get<T>(variant_);
  }
  template <class T>
  const T& object() const {
    return *std::any_cast<const std::shared_ptr<const T>&>(as<Opaque>().pointer);
  }
  const Variant& variant() const { return variant_; }

  // For a map. The writing form turns an empty Value into one.
  bool contains(const std::string& key) const;
  const Value& at(const std::string& key) const;
  const at::Tensor& tensor(const std::string& key) const { return at(key).as<at::Tensor>(); }
  Value& operator[](const std::string& key);

  // Visits every tensor, at any depth, in a fixed order. The visitor may replace it.
  void for_each_tensor(const std::function<void(at::Tensor&)>& visit);
  Value to(c10::Device device) const;

 private:
  Variant variant_;
};

}  // namespace quadriga

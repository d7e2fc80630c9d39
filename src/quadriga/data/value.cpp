#include "quadriga/data/value.h"

#include <stdexcept>

namespace quadriga {

bool Value::contains(const std::string& key) const { return is<Map>() && as<Map>().contains(key); }

const Value& Value::at(const std::string& key) const {
  if (!contains(key)) throw std::out_of_range("this Value has no entry named " + key);
  return as<Map>().at(key);
}

Value& Value::operator[](const std::string& key) {
  if (is<std::monostate>()) variant_ = Map();
  return std::get<Map>(variant_)[key];
}

void Value::for_each_tensor(const std::function<void(at::Tensor&)>& visit) {
  if (auto* tensor = std::get_if<at::Tensor>(&variant_)) {
    if (tensor->defined()) visit(*tensor);
  } else if (auto* list = std::get_if<List>(&variant_)) {
    for (Value& item : *list) item.for_each_tensor(visit);
  } else if (auto* map = std::get_if<Map>(&variant_)) {
    for (auto& [key, item] : *map) item.for_each_tensor(visit);
  }
}

Value Value::to(c10::Device device) const {
  Value moved = *this;
  moved.for_each_tensor([&](at::Tensor& tensor) { tensor = tensor.to(device); });
  return moved;
}

}  // namespace quadriga

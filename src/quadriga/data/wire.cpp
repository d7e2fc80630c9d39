#include "quadriga/data/wire.h"

#include <ATen/ops/empty.h>

#include <stdexcept>

namespace quadriga {
namespace {

OpaqueCodec opaque_codec;

// Each Value is the index of its alternative, then its content.
struct Writer {
  std::string bytes;

  template <class T>
    requires std::is_arithmetic_v<T>
  void operator()(T number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void operator()(std::monostate /*nothing*/) {}
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
  }
  void operator()(const at::Tensor& tensor) {
    const at::Tensor host = tensor.cpu().contiguous();
    (*this)(static_cast<int8_t>(host.scalar_type()));
    (*this)(host.sizes().size());
    for (const int64_t size : host.sizes()) (*this)(size);
    if (host.numel() > 0) bytes.append(static_cast<const char*>(host.data_ptr()), host.nbytes());
  }
  void operator()(const Value::List& list) {
    (*this)(list.size());
    for (const Value& item : list) write(item);
  }
  void operator()(const Value::Map& map) {
    (*this)(map.size());
    for (const auto& [key, item] : map) {
      (*this)(key);
      write(item);
    }
  }
  void operator()(const Value::Opaque& object) {
    if (opaque_codec.encode == nullptr) {
      throw std::invalid_argument("an opaque object cannot be sent to another process");
    }
    (*this)(opaque_codec.encode(object));
  }
  void write(const Value& value) {
    (*this)(static_cast<uint8_t>(value.variant().index()));
    std::visit(*this, value.variant());
  }
};

struct Reader {
  std::string_view bytes;

  std::string_view take(size_t count) {
    if (count > bytes.size()) throw std::runtime_error("a message between workers was cut short");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  }
  template <class T>
  T number() {
    T result;
    take(sizeof result).copy(reinterpret_cast<char*>(&result), sizeof result);
    return result;
  }
  std::string text() { return std::string(take(number<size_t>())); }
  at::Tensor tensor() {
    const auto type = static_cast<at::ScalarType>(number<int8_t>());
    std::vector<int64_t> shape(number<size_t>());
    for (int64_t& size : shape) size = number<int64_t>();
    at::Tensor result = at::empty(shape, type);
    take(result.nbytes()).copy(static_cast<char*>(result.data_ptr()), result.nbytes());
    return result;
  }
  Value::List list() {
    Value::List items(number<size_t>());
    for (Value& item : items) item = read();
    return items;
  }
  Value::Map map() {
    Value::Map items;
    for (auto left = number<size_t>(); left > 0; --left) {
      Value& item = items[text()];
      item = read();
    }
    return items;
  }
  Value read() {
    switch (number<uint8_t>()) {
      case 1:
        return number<bool>();
      case 2:
        return number<int64_t>();
      case 3:
        return number<double>();
      case 4:
        return text();
      case 5:
        return tensor();
      case 6:
        return list();
      case 7:
        return map();
      case 8:
        return opaque_codec.decode(text());
      default:
        return {};
    }
  }
};

}  // namespace

std::string to_wire(const Value& value) {
  Writer writer;
  writer.write(value);
  return std::move(writer.bytes);
}

void set_opaque_codec(const OpaqueCodec& codec) { opaque_codec = codec; }

Value from_wire(std::string_view bytes) { return Reader{bytes}.read(); }

}  // namespace quadriga

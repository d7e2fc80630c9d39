#include "python/bindings/runtime.h"

namespace quadriga::python {
namespace {

class PythonRuntime final : public lazy::Runtime {
 public:
  explicit PythonRuntime(Object back_end) : back_end_(std::move(back_end)) {}

  std::vector<DeviceInfo> devices() override {
    const Value found = back_end_.call("devices");
    std::vector<DeviceInfo> all;
    for (const Value& one : found.as<Value::List>()) {
      const auto text = [&](const char* key) { return one.at(key).as<std::string>(); };
      all.push_back({.device = c10::Device(text("name")),
                     .name = text("name"),
                     .model = text("model"),
                     .uuid = text("uuid"),
                     .memory = one.at("memory").as<int64_t>()});
    }
    return all;
  }

  void open(c10::Device device) override { back_end_.call("open", {device.str()}); }
  MemoryUse memory_use(c10::Device device) override {
    const Value use = back_end_.call("memory_use", {device.str()});
    return {use.at("now").as<int64_t>(), use.at("peak").as<int64_t>()};
  }
  void seed(c10::Device device, int64_t key) override {
    back_end_.call("seed", {device.str(), key});
  }

  void run(c10::Device device) override { back_end_.call("run", {device.str()}); }
  void wait(c10::Device device) override { back_end_.call("wait", {device.str()}); }
  void sum(const std::vector<at::Tensor>& tensors, const std::vector<std::string>& uuids) override {
    back_end_.call("sum", {Value::list_of(tensors), Value::list_of(uuids)});
  }

  std::optional<Launched> launched() override {
    if (!lazy::is_under_launcher()) return std::nullopt;
    const Value place = back_end_.call("launched");
    return Launched{static_cast<int>(place.at("rank").as<int64_t>()),
                    static_cast<int>(place.at("size").as<int64_t>())};
  }
  std::string from_first(const std::string& text) override {
    return back_end_.call("from_first", {text}).as<std::string>();
  }

 private:
  Object back_end_;
};

}  // namespace

std::unique_ptr<lazy::Runtime> runtime_on(const Object& back_end) {
  return std::make_unique<PythonRuntime>(back_end);
}

}  // namespace quadriga::python

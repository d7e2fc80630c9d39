#include "python/bindings/calls.h"
#include "quadriga/base/environment.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/trainer_flags.h"
#include "quadriga/device/lazy.h"
#include "quadriga/parallel/rank.h"

namespace quadriga::python {
namespace {

template <class T>
Value::Map type_and_default(const T& value) {
  if constexpr (std::same_as<T, std::vector<std::string>>) {
    return {{"type", std::string("list")}, {"default", Value::list_of(value)}};
  } else if constexpr (requires { value.has_value(); }) {
    Value::Map both = type_and_default(value.value_or(0));
    if (!value) both["default"] = {};
    return both;
  } else {
    const char* type = std::same_as<T, bool>    ? "bool"
                       : std::integral<T>       ? "int"
                       : std::floating_point<T> ? "float"
                                                : "str";
    return {{"type", std::string(type)}, {"default", value}};
  }
}

}  // namespace

Value describe_options() {
  TrainingOptions defaults;
  OptionSet set;
  defaults.declare(set);
  Value::List options, flags;
  for (const Option& option : set.options()) {
    Value one =
        std::visit([](const auto* value) { return type_and_default(*value); }, option.target());
    one["names"] = Value::list_of(option.names());
    one["help"] = option.help();
    options.push_back(std::move(one));
  }
  for (const TrainerFlag& flag : trainer_flags()) {
    flags.emplace_back(Value::Map{{"name", flag.name},
                                  {"idle", Value::list_of(flag.idle_values)},
                                  {"help", std::string(flag.reason)}});
  }
  return Value::Map{{"options", options}, {"flags", flags}};
}

TrainingOptions options_in(const std::string& keywords, bool comments) {
  const log::Silence silence(!comments || number_variable("RANK").value_or(0) > 0);
  return TrainingOptions::from_keywords(keywords);
}

Value surroundings(const std::string& keywords) {
  const TrainingOptions options = options_in(keywords, false);
  Value::List names;
  for (const DeviceInfo& device : choose_devices(options.devices)) {
    if (!device.device.is_cuda() && !device.is_lazy()) open_device(device);
    names.emplace_back(device.name);
  }
  Rank rank = Rank::from_environment(options.launch).value_or(Rank());
  if (options.devices.asks_for_xla()) {
    if (const auto launched = lazy::runtime().launched()) rank = {launched->rank, launched->size};
  }
  return Value::Map{
      {"devices", names}, {"rank", int64_t{rank.rank}}, {"ranks", int64_t{rank.size}}};
}

}  // namespace quadriga::python

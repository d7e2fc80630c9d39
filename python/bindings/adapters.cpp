#include "python/bindings/adapters.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>

#include <deque>

namespace quadriga::python {
namespace {

using List = Value::List;

class Source final : public ExampleSource {
 public:
  explicit Source(Object source) : source_(std::move(source)), shape_(source_.call("shape")) {}

  std::optional<int64_t> size() const override {
    const Value& size = shape_.at("size");
    return size.is<int64_t>() ? std::optional(size.as<int64_t>()) : std::nullopt;
  }
  bool repeats() const override { return shape_.at("repeats").as<bool>(); }
  Cursor open(std::optional<uint32_t> shuffle_key) const override { return pass({}, shuffle_key); }
  Cursor open_epoch(int64_t epoch, uint32_t shuffle_key) const override {
    return pass(epoch, shuffle_key);
  }

 private:
  Cursor pass(const Value& epoch, std::optional<uint32_t> shuffle_key) const {
    Value order;
    if (shape_.at("is_indexed").as<bool>()) {
      const std::vector<size_t> indices = order_of(size().value_or(0), shuffle_key);
      order = at::tensor(std::vector<int64_t>(indices.begin(), indices.end()));
    }
    return [reader = Object(source_.call("open", {epoch, order})),
            ready = std::deque<Example>()]() mutable -> std::optional<Example> {
      const Value more = ready.empty() ? reader.call("__next__") : List();
      for (const Value& one : more.as<List>()) {
        const auto& parts = one.as<List>();
        ready.push_back({parts[0].as<int64_t>(), parts[1].as<int64_t>(), parts[2]});
      }
      if (ready.empty()) return std::nullopt;
      Example example = std::move(ready.front());
      ready.pop_front();
      return example;
    };
  }

  Object source_;
  Value shape_;
};

class PythonModule final : public Module {
 public:
  explicit PythonModule(Object module) : module_(std::move(module)) {}

  NamedTensors tensors() const override {
    static const std::map<std::string, NamedTensor::Kind> kKinds{
        {"parameter", NamedTensor::Kind::kParameter},
        {"buffer", NamedTensor::Kind::kBuffer},
        {"constant", NamedTensor::Kind::kConstant}};
    const Value given = module_.call("tensors");
    NamedTensors all;
    for (const Value& one : given.as<List>()) {
      all.push_back({one.at("name").as<std::string>(), one.tensor("tensor"),
                     kKinds.at(one.at("kind").as<std::string>()), one.at("decays").as<bool>(),
                     one.at("is_stored").as<bool>()});
    }
    return all;
  }

  std::unique_ptr<Module> replicate() const override {
    return module_on(Object(module_.call("replicate")));
  }

  Output forward(const Value& batch, Mode mode) override {
    static const std::array<std::string, 4> kModes{"train", "probe", "loss", "outputs"};
    const Value output = module_.call("forward", {batch, kModes.at(static_cast<size_t>(mode))});
    return {output.at("loss").is<at::Tensor>() ? output.tensor("loss") : at::Tensor(),
            output.at("values")};
  }

 private:
  Object module_;
};

class Events final : public Callback {
 public:
  explicit Events(Object events) : events_(std::move(events)), heard_(events_.call("heard")) {}

  bool uses_model(const std::string& event) const override { return heard_.contains(event); }

  void on_begin(const TrainerState& state, const fs::path& /*checkpoint*/) override {
    tell("begin", state, {state.log_history.dump()});
  }
  void on_step_begin(const TrainerState& state) override { tell("step_begin", state); }
  void on_step(const TrainerState& state, double /*loss*/) override { tell("step", state); }
  void on_epoch_end(const TrainerState& state) override { tell("epoch_end", state); }
  void on_log(const TrainerState& state, const Json& row) override {
    tell("log", state, {row.dump()});
  }
  void on_evaluation(const TrainerState& state, const Json& metrics) override {
    tell("evaluation", state, {metrics.dump()});
  }
  void on_save(const TrainerState& state) override { tell("save", state); }
  void on_end(const TrainerState& state) override { tell("epoch_end", state); }

 private:
  void tell(const char* event, const TrainerState& state, const List& arguments = {}) {
    static const std::map<std::string, Request> kRequests{{"log", kLog},
                                                          {"evaluate", kEvaluate},
                                                          {"save", kSave},
                                                          {"epoch_stop", kEndEpoch},
                                                          {"training_stop", kStop}};
    const auto or_none = [](const auto& number) { return number ? Value(*number) : Value(); };
    const Value numbers = Value::Map{{"global_step", state.global_step},
                                     {"max_steps", state.max_steps.value_or(0)},
                                     {"epoch", state.epoch},
                                     {"num_input_tokens_seen", state.num_input_tokens_seen},
                                     {"best_metric", or_none(state.best_metric)},
                                     {"best_global_step", or_none(state.best_global_step)}};
    events_.call("update", List(1, numbers));
    events_.call(event, arguments);
    const Value asked = events_.call("take_requests", {std::string(event)});
    for (const Value& name : asked.as<List>()) request(kRequests.at(name.as<std::string>()));
  }

  Object events_;
  Value heard_;
};

}  // namespace

std::unique_ptr<ExampleSource> source_on(const Object& source) {
  return std::make_unique<Source>(source);
}

std::unique_ptr<Module> module_on(const Object& module) {
  return std::make_unique<PythonModule>(module);
}

std::shared_ptr<Callback> callback_on(const Object& events) {
  return std::make_shared<Events>(events);
}

// Its state goes as a tensor of bytes, since a Value's string is text in Python.
OwnOptimiser optimiser_on(const Object& optimiser) {
  return {optimiser.call("name").as<std::string>(),
          [=](double rate) { return optimiser.call("step", {rate}).as<double>(); },
          [=] {
            const auto bytes = optimiser.call("state").as<at::Tensor>();
            return std::string(static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes());
          },
          [=](std::string state) {
            optimiser.call("restore",
                           {at::from_blob(state.data(), {std::ssize(state)}, at::kByte)});
          }};
}

}  // namespace quadriga::python

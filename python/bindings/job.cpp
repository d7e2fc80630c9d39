#include "python/bindings/adapters.h"
#include "python/bindings/calls.h"
#include "quadriga/base/strings.h"
#include "quadriga/library/sources.h"
#include "quadriga/library/stock/model.h"

namespace quadriga::python {
namespace {

bool is_given(const Value& value) { return !value.is<std::monostate>(); }
const std::string& text(const Value& map, const std::string& key) {
  return map.at(key).as<std::string>();
}

// A data set, if there is one, with its sample.
struct Data {
  Data(const Value& given, int64_t sampled) {
    if (!is_given(given)) return;
    source = source_on(Object(given));
    with_sample = std::make_unique<SampledSource>(*source, sampled);
  }
  std::unique_ptr<ExampleSource> source;
  std::unique_ptr<ExampleSource> with_sample;
};

Collate collate_of(const Object& job) {
  return [job](std::span<const Example> examples) {
    Value::List features;
    for (const Example& example : examples) features.push_back(example.data);
    return job.call("collate", Value::List(1, features));
  };
}

// Null, after a word to the job, if the model or its batches need the module itself.
std::shared_ptr<UserModel> tuned_model(const Object& job, const Value& stock, const Module& module,
                                       const std::vector<const ExampleSource*>& samples) {
  const std::vector first{samples.front()->open(std::nullopt)().value()};
  const Value config = job.call("config", {collate_of(job)(first)});
  try {
    stock::Recipe recipe{stock::Form(text(stock, "class"), Json::parse(config.as<std::string>()),
                                     module.tensors(), stock.at("label_smoothing").as<double>()),
                         collate_of(job)};
    recipe.keep = [job](const Value& batch, const at::Tensor& predictions) {
      return job.call("keep", {batch, predictions});
    };
    if (is_given(stock.at("generation"))) {
      recipe.search =
          SearchSettings::read(Json::parse(text(stock, "generation")), "the generation config",
                               recipe.form.architecture.vocabulary);
    }
    return stock::make_model(std::move(recipe), samples);
  } catch (const UserError& obstacle) {
    job.call("leave_tuned_path", {first_line(obstacle.what())});
    return nullptr;
  }
}

Extras extras_of(const Object& job, const Value& parts) {
  Extras extras{.weights_file = text(parts, "weights_file")};
  extras.save_more = [job](const fs::path& folder) { job.call("save_more", {folder.string()}); };
  if (is_given(parts.at("events"))) extras.callbacks = {callback_on(Object(parts.at("events")))};
  if (is_given(parts.at("optimiser")))
    extras.optimiser = optimiser_on(Object(parts.at("optimiser")));
  if (!parts.at("has_metrics").as<bool>()) return extras;
  extras.metrics = [job](const Value& outputs) {
    const Value scores = job.call("score", {outputs});
    Metrics metrics;
    for (const auto& [name, score] : scores.as<Value::Map>()) metrics[name] = score.as<double>();
    return metrics;
  };
  return extras;
}

}  // namespace

Value perform(const std::string& action, const Object& job) {
  // A module's sample is only for finding what its loss is, and its examples may be large.
  constexpr int64_t kModuleSample = 128;
  const Value parts = job.call("parts");
  const Value& stock = parts.at("stock");
  const int64_t sampled = is_given(stock) ? SampledSource::kUsualSample : kModuleSample;
  const Data train(parts.at("train"), sampled);
  const Data evaluated(parts.at("evaluated"), sampled);
  std::vector<const ExampleSource*> samples;
  for (const Data* data : {&train, &evaluated}) {
    if (data->source) samples.push_back(&data->with_sample->sample());
  }

  std::unique_ptr<Module> module = module_on(Object(parts.at("module")));
  const auto tuned = is_given(stock) ? tuned_model(job, stock, *module, samples) : nullptr;
  if (!tuned) job.call("place_module");
  const auto plain =
      std::make_shared<ModuleModel>(std::move(module), collate_of(job), text(parts, "labels_key"));
  if (parts.at("is_loss_known").as<bool>()) plain->note_loss_is_known();
  Trainer trainer(tuned ? tuned : plain, options_in(job.call("keywords").as<std::string>(), false),
                  extras_of(job, parts));

  Value result;
  if (action == "train") {
    const auto [state, results] = trainer.train(*train.with_sample, evaluated.with_sample.get());
    result = Value::Map{{"results", results.dump()},
                        {"steps", state.global_step},
                        {"history", state.log_history.dump()}};
  } else if (action == "evaluate") {
    result["results"] = trainer.evaluate(*evaluated.with_sample).dump();
  } else {
    Trainer::Prediction prediction = trainer.predict(*evaluated.with_sample);
    result = Value::Map{{"results", prediction.results.dump()},
                        {"outputs", std::move(prediction.outputs)}};
  }
  result["reduction"] = plain->reduction();
  return result;
}

}  // namespace quadriga::python

#include "quadriga/train/inputs.h"

#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

Input::Blocks shared_pipe(const std::string& file, Communicator& workers) {
  const auto pipe = workers.is_first() ? std::make_shared<Pipe>(file) : nullptr;
  return [pipe, &workers] {
    const Value got = workers.on_first([&]() -> Value {
      try {
        return pipe->read();
      } catch (const Stopped& stop) {
        return int64_t{stop.signal()};
      }
    });
    if (got.is<int64_t>()) throw Stopped(static_cast<int>(got.as<int64_t>()));
    return got.as<std::string>();
  };
}

}  // namespace

DataInputs open_data(const DataOptions& options, Communicator& workers) {
  std::set<std::string> pipes;
  const auto open = [&](const std::string& file) -> std::optional<Input> {
    if (file.empty()) return std::nullopt;
    if (!workers.on_first([&] { return is_pipe(file); }).as<bool>()) {
      return options.streaming ? Input::streamed(file) : Input(file);
    }
    if (!pipes.insert(file).second) {
      throw UserError(cat("the pipe ", quote(file), " is named twice, and can be read once"),
                      "Give each stage a pipe or a file of its own.");
    }
    return Input::piped(file == "-" ? "standard input" : file, shared_pipe(file, workers));
  };
  return {open(options.train.file), open(options.validation.file), open(options.test.file)};
}

ModelFolders fetch_for(const Team& team, const TaskRegistry& tasks, const ModelOptions& options,
                       bool weights) {
  Value mine;
  if (team.workers->rank() == team.first_on_machine) {
    const ModelFolders folders = tasks.fetch(options, weights);
    mine = Value::Map{{"model", folders.model.string()},
                      {"tokenizer", folders.tokenizer.string()},
                      {"adapter", folders.adapter.string()}};
  }
  const Value fetched = team.workers->gather(mine).at(team.first_on_machine);
  return {fetched.at("model").as<std::string>(), fetched.at("tokenizer").as<std::string>(),
          fetched.at("adapter").as<std::string>()};
}

void check_agreement(const Identity& mine, Communicator& workers) {
  const std::vector<Value> all = workers.gather(Value::Map(mine.begin(), mine.end()));
  const auto value_of = [&](size_t worker, const std::string& part) {
    return all[worker].contains(part) ? all[worker].at(part).as<std::string>() : "";
  };
  for (size_t worker = 1; worker < all.size(); ++worker) {
    Value::Map parts = all[0].as<Value::Map>();
    parts.insert(all[worker].as<Value::Map>().begin(), all[worker].as<Value::Map>().end());
    std::vector<std::string> differences;
    for (const auto& [part, ignored] : parts) {
      const std::string first = value_of(0, part);
      const std::string other = value_of(worker, part);
      if (first == other) continue;
      // The other parts are hashes.
      differences.push_back(part.starts_with("--")
                                ? cat(part, " (", quote(first), " and ", quote(other), ")")
                                : part);
    }
    if (differences.empty()) continue;
    throw UserError(cat("workers 0 and ", worker, " disagree on: ", join(differences)),
                    "Give every machine the same release, options, model and data.");
  }
}

}  // namespace quadriga

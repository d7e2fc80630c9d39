#include "quadriga/train/inputs.h"

#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/records.h"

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

Input open_file(const std::string& file, bool streaming, Communicator& workers) {
  if (workers.on_first([&] { return is_pipe(file); }).as<bool>()) {
    return Input::piped(file == "-" ? "standard input" : file, shared_pipe(file, workers));
  }
  return streaming ? Input::streamed(file) : Input(file);
}

void refuse_repeated_pipes(const DataInputs& files) {
  std::set<fs::path> pipes;
  for (const std::optional<Input>& input : {files.train, files.validation, files.test}) {
    if (!input || !input->is_pipe() || pipes.insert(input->path()).second) continue;
    throw UserError(
        cat("the pipe ", quote(input->path().string()), " is named twice, and can be read once"),
        input->is_converted() ? "Give each stage data of its own, or leave out --streaming."
                              : "Give each stage a pipe or a file of its own.");
  }
}

}  // namespace

DataInputs open_data(const RunOptions& options, const Team& team) {
  const DataOptions& data = options.data;
  const auto open = [&](const SplitOptions& split) -> std::optional<Input> {
    if (split.file.empty()) return std::nullopt;
    if (is_read_by_python(split)) return open_records(split, options, team);
    return open_file(split.file, data.streaming, *team.workers);
  };
  DataInputs files{open(data.train), open(data.validation), open(data.test)};
  if (data.validation_split_percentage) {
    if (files.validation && data.validation.of_dataset) {
      log::info("--validation_split_percentage is not used: the data set has a validation split");
    } else {
      if (!files.validation) files.validation = files.train;
      files.percent_held_out = data.validation_split_percentage;
    }
  }
  refuse_repeated_pipes(files);
  if (files.train || files.validation || files.test) return files;
  throw UserError(cat(options.dataset_name, " has no validation split, and --do_train is false"),
                  "Give --do_train or --do_predict, or name a split with --validation_split_name.");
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

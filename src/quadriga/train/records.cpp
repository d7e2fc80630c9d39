#include "quadriga/train/records.h"

#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga {
namespace {

// What quadriga.train() gives in place of a file's name.
bool is_held_by_caller(const std::string& file) {
  return file == "<train_dataset>" || file == "<eval_dataset>" || file == "<test_dataset>";
}

bool is_parquet(const std::string& file) { return has_extension(file, {".parquet", ".pq"}); }

Json source_of(const SplitOptions& split, const RunOptions& options) {
  if (split.of_dataset) {
    return {{"dataset", split.file},
            {"config", options.dataset_config_name},
            {"split", split.split_name},
            {"stage", split.of_dataset->usual_name},
            {"is_optional", split.of_dataset->is_optional}};
  }
  if (is_held_by_caller(split.file)) return {{"held", split.file}};
  File::open_input(split.file);
  return {{"parquet", split.file}};
}

// In steps, so that Ctrl-C ends it even in a call from Python, where signals are deferred.
Json store(const Python& python, const Json& stream) {
  Json reply;
  while (reply.empty()) {
    if (const int signal = DeferredStops::pending()) throw Stopped(signal);
    reply = python({{"request", "store"}, {"stream", stream}});
  }
  return reply;
}

// The reply to worker `asker`. Every worker gets it, and so meets the same error.
Json shared_reply(Communicator& workers, int asker, const std::function<Json()>& ask) {
  const Value mine = workers.rank() == asker ? Value(ask().dump()) : Value();
  return checked_reply(Json::parse(workers.gather(mine).at(asker).as<std::string>()));
}

}  // namespace

bool is_read_by_python(const SplitOptions& split) {
  return split.of_dataset || is_held_by_caller(split.file) || is_parquet(split.file);
}

std::optional<Input> open_records(const SplitOptions& split, const RunOptions& options,
                                  const Team& team) {
  const Json request{{"request", "open"},
                     {"source", source_of(split, options)},
                     {"streaming", options.data.streaming},
                     {"labels", options.data.labels},
                     {"cache_dir", options.model.hub.cache_dir},
                     {"token", options.model.hub.token}};
  const Python& python = options.python;
  Communicator& workers = *team.workers;
  const Json opened = shared_reply(workers, team.first_on_machine, [&] { return python(request); });
  if (!opened.contains("stream")) return std::nullopt;
  const Input::Origin origin{opened.at("name"), opened.at("classes")};
  if (const std::vector<std::string> media = opened.at("media"); !media.empty()) {
    log::info(cat(origin.name, ": not reading the media in ", join(media)));
  }
  const Json& stream = opened["stream"];
  if (options.data.streaming && opened.at("may_be_endless") == true) {
    return Input::converted(origin, [python, stream, &workers] {
      const auto read = [&] { return python({{"request", "read"}, {"stream", stream}}); };
      return shared_reply(workers, 0, read).at("text").get<std::string>();
    });
  }
  const Json stored =
      shared_reply(workers, team.first_on_machine, [&] { return store(python, stream); });
  return Input::converted(origin, stored.at("file").get<std::string>(), options.data.streaming);
}

}  // namespace quadriga

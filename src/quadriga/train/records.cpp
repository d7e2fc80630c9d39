#include "quadriga/train/records.h"

#include "quadriga/base/log.h"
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

// The reply to worker `asker`. Every worker gets it, and so meets the same error.
Json shared_reply(const Python& python, const Json& request, int asker, Communicator& workers) {
  const Value mine = workers.rank() == asker ? Value(python(request).dump()) : Value();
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
  const Json reply = shared_reply(options.python, request, team.first_on_machine, *team.workers);
  if (!reply.contains("name")) return std::nullopt;
  const Input::Origin origin{reply["name"], reply.at("classes")};
  if (const std::vector<std::string> media = reply.at("media"); !media.empty()) {
    log::info(cat(origin.name, ": not reading the media in ", join(media)));
  }
  if (reply.contains("file")) {
    const std::string file = reply["file"];
    return Input::converted(origin, file, options.data.streaming);
  }
  const Json next{{"request", "read"}, {"stream", reply.at("stream")}};
  return Input::converted(origin, [python = options.python, next, &workers = *team.workers] {
    return shared_reply(python, next, 0, workers).at("text").get<std::string>();
  });
}

}  // namespace quadriga

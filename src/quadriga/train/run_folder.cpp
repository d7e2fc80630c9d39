#include "quadriga/train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/sizes.h"
#include "quadriga/base/stopwatch.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/checkpoint.h"
#include "quadriga/train/manifest.h"

namespace quadriga {
namespace {

constexpr const char* kStaging = ".quadriga-staging";

// Moves the staged files into `target`, which exists. `last` is what makes a folder usable, so it
// goes first and comes back last: a folder that is half old and half new does not open.
void move_files(const fs::path& staging, const fs::path& target, const std::string& last) {
  fs::remove(target / last);
  const std::vector<fs::path> files{fs::directory_iterator(staging), {}};
  for (const fs::path& file : files) {
    if (file.filename() != last) fs::rename(file, target / file.filename());
  }
  sync_folder(target);
  if (fs::exists(staging / last)) fs::rename(staging / last, target / last);
  sync_folder(target);
  fs::remove(staging);
}

// The kernel drops the lock with the process, which after a kill may take a moment to go. A file
// system without locks is let through.
File lock(const fs::path& folder) {
  constexpr double kPatienceInSeconds = 4;
  File held(folder, O_RDONLY | O_DIRECTORY);
  const Stopwatch waited;
  while (flock(held.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (waited.seconds() > kPatienceInSeconds) {
      throw UserError(cat("another run is writing to ", folder.string()),
                      "Wait for it, or choose another --output_dir.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return held;
}

// Whatever else the user keeps in the folder stays.
void remove_checkpoint(const fs::path& folder) {
  if (fs::is_symlink(folder)) {  // what it leads to is the user's
    fs::remove(folder);
    return;
  }
  try {
    Manifest::read(folder).remove_files(folder);
    fs::remove(folder / Manifest::kName);
  } catch (const UserError& error) {
    // Which of the files are ours is not known.
    if (Manifest::exists_in(folder))
      log::warning(cat("not removing ", folder.string(), ": ", error.what()));
  }
  std::error_code not_empty;
  fs::remove(folder, not_empty);
}

}  // namespace

void prepare_output_dir(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw UserError(cat("--output_dir: cannot write to ", folder.string(), ": ", error.message()),
                    "Choose a folder that you can write to.");
  }
}

RunFolder::RunFolder(OutputOptions options, RunIdentity run,
                     const std::vector<std::string>& written_names,
                     const std::vector<fs::path>& inputs, Communicator& workers)
    : options_(std::move(options)),
      folder_(options_.output_dir),
      run_(std::move(run)),
      workers_(workers) {
  const Value decided = workers.on_first([&] {
    prepare_output_dir(folder_);
    lock_ = lock(folder_);
    plan_ = plan_takeover(options_, run_, written_names, inputs);
    run_.origin = plan_.origin;
    return Value::Map{{"from", plan_.resume_from.string()}, {"batch", plan_.global_batch_size}};
  });
  plan_.resume_from = decided.at("from").as<std::string>();
  run_.global_batch_size = plan_.global_batch_size = decided.at("batch").as<int64_t>();
}

void RunFolder::check_space(int64_t weight_bytes, int64_t optimiser_bytes,
                            std::optional<int64_t> saves) const {
  if (!workers_.is_first()) return;
  fs::remove_all(folder_ / kStaging);  // left by a run that was killed
  const fs::space_info space = fs::space(folder_);
  if (space.capacity == 0) return;  // this file system does not say

  // A checkpoint that replaces another is written first.
  const auto peak_for = [&](int64_t count) {
    const int64_t limit = options_.save_total_limit;
    const int64_t kept =
        limit == 0 ? count : std::clamp<int64_t>(limit - std::ssize(plan_.own), 0, count);
    const auto checkpoint = static_cast<double>(weight_bytes + optimiser_bytes);
    return checkpoint * static_cast<double>(kept) +
           (count > kept ? checkpoint : static_cast<double>(weight_bytes));
  };
  const auto shortage = [&](double needed) {
    return cat(folder_.string(), " has ", size_text(static_cast<int64_t>(space.available)),
               " free, and this run needs ", size_text(std::llround(std::min(needed, 1e18))));
  };
  const auto free = static_cast<double>(space.available);
  const double least = peak_for(std::min<int64_t>(saves.value_or(1), 1));
  if (least > free)
    throw UserError(shortage(least) + " or more", "Make room, or choose another --output_dir.");
  if (const double all = peak_for(saves.value_or(1)); all > free) {
    log::warning(shortage(all) + " to keep its checkpoints. Lower --save_total_limit.");
  }
}

fs::path RunFolder::stage(const Write& write) const {
  fs::path staging = folder_ / kStaging;
  fs::remove_all(staging);
  fs::create_directory(staging);
  try {
    write(staging);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(staging, ignored);
    throw;
  }
  return staging;
}

void RunFolder::save_checkpoint(int64_t step, std::optional<int64_t> best_step,
                                const Write& write) {
  if (!workers_.is_first()) return;
  const fs::path staging = stage([&](const fs::path& folder) {
    write(folder);
    Manifest manifest{run_};
    manifest.add_files_of(folder);
    manifest.write(folder);
  });
  const fs::path target = checkpoint_in(folder_, step);
  if (plan_.stale.erase(step) > 0) remove_checkpoint(target);
  if (fs::exists(target)) {
    move_files(staging, target, Manifest::kName);
  } else {
    fs::rename(staging, target);
  }
  sync_folder(folder_);
  log::info(cat("Saved ", target.string()));

  plan_.own.insert(step);
  prune(best_step);
}

void RunFolder::drop_stale() {
  for (const int64_t step : std::exchange(plan_.stale, {})) {
    remove_checkpoint(checkpoint_in(folder_, step));
  }
  // An earlier export stays until this run has its own, but no longer says that this run is done.
  if (!Manifest::exists_in(folder_)) return;
  Manifest exported = Manifest::read(folder_);
  if (std::exchange(exported.finished, false)) exported.write(folder_);
}

void RunFolder::prune(std::optional<int64_t> best_step) {
  if (plan_.own.empty()) return;
  drop_stale();
  if (options_.save_total_limit == 0) return;
  const int64_t latest = *plan_.own.rbegin();
  for (const int64_t step : std::set(plan_.own)) {
    if (std::ssize(plan_.own) <= options_.save_total_limit) break;
    if (step == latest || step == best_step) continue;
    remove_checkpoint(checkpoint_in(folder_, step));
    plan_.own.erase(step);
  }
}

void RunFolder::keep_latest() {
  if (!plan_.own.empty()) plan_.own.erase(*plan_.own.rbegin());
}

void RunFolder::secure_best(const TrainerState& state) {
  if (!workers_.is_first() || !state.best_global_step) return;
  const int64_t step = *state.best_global_step;
  const auto holds_it = [&](const fs::path& checkpoint) {
    try {
      Manifest::read(checkpoint).verify(checkpoint);
    } catch (const UserError&) {
      return false;
    }
    const TrainerState stored = load_state(checkpoint);
    return stored.global_step == step && stored.best_metric == state.best_metric;
  };
  if (!plan_.stale.contains(step) && holds_it(checkpoint_in(folder_, step))) return;

  const fs::path beside = checkpoint_in(fs::canonical(plan_.resume_from).parent_path(), step);
  const fs::path source = step == state.global_step ? plan_.resume_from : beside;
  if (!holds_it(source)) {
    throw UserError(cat("the best model so far is that of step ", step, ", but ", source.string(),
                        " is missing, damaged or of another run"),
                    "Put it back, or name the checkpoint to resume with --resume_from_checkpoint "
                    "and give --no_load_best_model_at_end.");
  }
  save_checkpoint(step, step, [&](const fs::path& staging) {
    for (const auto& file : Manifest::read(source).files) {
      fs::copy_file(source / file.first, staging / file.first);
      File::open_input(staging / file.first).sync();
    }
  });
}

fs::path RunFolder::whole_checkpoint(int64_t step) const {
  fs::path checkpoint = checkpoint_in(folder_, step);
  workers_.on_first([&] {
    Manifest::read(checkpoint).verify(checkpoint);
    return Value();
  });
  return checkpoint;
}

void RunFolder::export_model(const Write& write) {
  if (!workers_.is_first()) return;
  const fs::path staging = stage(write);
  Manifest fresh{run_};
  fresh.add_files_of(staging);

  // While files move, the manifest owns both the old and the new.
  Manifest old = Manifest::exists_in(folder_) ? Manifest::read(folder_) : Manifest();
  std::erase_if(old.files, [&](const auto& file) { return fresh.files.contains(file.first); });
  Manifest both = fresh;
  both.files.insert(old.files.begin(), old.files.end());
  both.write(folder_);

  move_files(staging, folder_, "config.json");
  old.remove_files(folder_);
  fresh.write(folder_);
  drop_stale();
  log::info(cat("Saved the model in ", folder_.string()));
}

void RunFolder::finish(const std::vector<std::string>& results) {
  if (!workers_.is_first()) return;
  Manifest manifest = Manifest::read(folder_);
  for (const std::string& name : results) manifest.files[name] = hash_file(folder_ / name);
  manifest.finished = true;
  manifest.write(folder_);
}

}  // namespace quadriga

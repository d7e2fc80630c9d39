#include "quadriga/hub/weights.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/isfinite.h>

#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr size_t kNamesShown = 3;

// Checkpoints converted from TensorFlow keep its names.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kOldEndings = {
    {{"LayerNorm.weight", "LayerNorm.gamma"}, {"LayerNorm.bias", "LayerNorm.beta"}}};

// A sum takes one fast pass, and is finite unless a term is not or it overflows.
bool is_finite(const at::Tensor& tensor) {
  return std::isfinite(tensor.sum().item<double>()) || at::isfinite(tensor).all().item<bool>();
}

}  // namespace

Weights::Weights(TensorFiles files, std::string base_prefix, std::string former_prefix)
    : files_(std::move(files)),
      base_prefix_(std::move(base_prefix)),
      former_prefix_(std::move(former_prefix)) {}

std::optional<std::string> Weights::stored_name(const std::string& name) const {
  if (tied_.contains(name)) return tied_.at(name);
  std::vector<std::string> spellings = {kAdapterPrefix + name, name};
  if (name.starts_with(base_prefix_ + ".")) {
    const std::string rest = name.substr(base_prefix_.size() + 1);
    spellings.push_back(rest);
    if (!former_prefix_.empty()) spellings.push_back(former_prefix_ + "." + rest);
  }
  for (const std::string& spelling : spellings) {
    if (files_.contains(spelling)) return spelling;
    for (const auto& [ending, old_ending] : kOldEndings) {
      if (!spelling.ends_with(ending)) continue;
      std::string old = cat(spelling.substr(0, spelling.size() - ending.size()), old_ending);
      if (files_.contains(old)) return old;
    }
  }
  return std::nullopt;
}

std::optional<std::vector<int64_t>> Weights::shape(const std::string& name) const {
  const std::optional<std::string> stored = stored_name(name);
  return stored ? std::optional(files_.shape(*stored)) : std::nullopt;
}

at::Tensor Weights::read(const std::string& name) const {
  const std::string stored = stored_name(name).value_or(name);
  at::Tensor tensor = at::empty(files_.shape(stored), at::kFloat);
  files_.read_into(stored, tensor);
  return tensor;
}

bool Weights::differ(const std::string& name, const std::string& other) const {
  const std::optional<std::string> first = stored_name(name);
  const std::optional<std::string> second = stored_name(other);
  return first && second && !files_.share_bytes(*first, *second) && !read(name).equal(read(other));
}

void Weights::tie(const std::string& name, const std::vector<std::string>& others) {
  for (const std::string& other : others) {
    const std::optional<std::string> stored = stored_name(other);
    if (!stored) continue;
    if (differ(name, other)) {
      throw UserError(cat(files_.location(), ": ", quote(name), " and ", quote(other),
                          " differ, and this model has one table for both"),
                      "Choose a model whose encoder and decoder share their embeddings.");
    }
    if (!stored_name(name)) tied_[name] = *stored;
    claimed_.insert(*stored);
  }
}

void Weights::claim(const Shapes& wanted) {
  std::vector<std::string> absent;
  std::vector<std::string> misshapen;
  for (const auto& [name, expected] : wanted) {
    const std::optional<std::string> stored = stored_name(name);
    if (!stored) {
      absent.push_back(name);
      continue;
    }
    claimed_.insert(*stored);
    const std::vector<int64_t>& shape = files_.shape(*stored);
    if (shape != expected) {
      misshapen.push_back(
          cat(*stored, " is ", shape_text(shape), " and should be ", shape_text(expected)));
    }
  }
  if (absent.empty() && misshapen.empty()) return;

  std::string cause = cat(files_.location(), ": the weights do not fit the model");
  const auto report = [&](const char* title, const std::vector<std::string>& items) {
    if (!items.empty()) cause += cat("\n  ", title, ": ", join_some(items, kNamesShown));
  };
  report("Wrong shape", misshapen);
  report("Absent", absent);
  if (!absent.empty()) {
    std::vector<std::string> spare;
    for (const std::string& name : unused()) spare.push_back(quote(name));
    report("Present but not asked for", spare);
  }
  throw UserError(cause,
                  "Check that config.json belongs to these weights. If they were saved from a "
                  "wrapper, save the model inside it with save_pretrained.");
}

void Weights::load(const std::string& name, const at::Tensor& destination) const {
  const std::string stored = stored_name(name).value_or(name);
  files_.read_into(stored, destination);
  if (is_finite(destination.detach())) return;
  throw UserError(cat(files_.location(), ": tensor ", quote(stored), " holds NaN or infinity, as ",
                      stored_type_name(destination.scalar_type())),
                  "If the run that wrote it diverged, start from an earlier checkpoint.");
}

std::vector<std::string> Weights::unused() const {
  std::vector<std::string> names = files_.names();
  std::erase_if(names, [&](const std::string& name) { return claimed_.contains(name); });
  return names;
}

std::string Weights::fingerprint(size_t most_files) const {
  const std::vector<fs::path> paths = files_.paths();
  Hasher hasher;
  for (size_t i = 0; i < std::min(paths.size(), most_files); ++i) {
    if (i == file_hashes_.size()) file_hashes_.push_back(hash_file(paths[i]));
    hasher.add(file_hashes_[i]);
  }
  return hasher.hex();
}

}  // namespace quadriga

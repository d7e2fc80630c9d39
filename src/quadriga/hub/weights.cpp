#include "quadriga/hub/weights.h"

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

Weights::Weights(TensorFiles files, std::string base_prefix)
    : files_(std::move(files)), base_prefix_(std::move(base_prefix)) {}

std::optional<std::string> Weights::stored_name(const std::string& name) const {
  std::vector<std::string> spellings = {name};
  if (name.starts_with(base_prefix_ + "."))
    spellings.push_back(name.substr(base_prefix_.size() + 1));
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

std::vector<std::string> Weights::match(const NamedTensors& destinations) const {
  std::vector<std::string> matches;
  std::vector<std::string> absent;
  std::vector<std::string> misshapen;
  for (const auto& [name, destination] : destinations) {
    const std::optional<std::string> stored = stored_name(name);
    if (!stored) {
      absent.push_back(name);
      continue;
    }
    matches.push_back(*stored);
    const std::vector<int64_t>& shape = files_.shape(*stored);
    if (destination.sizes() != at::IntArrayRef(shape)) {
      misshapen.push_back(cat(*stored, " is ", shape_text(shape), " and should be ",
                              shape_text(destination.sizes())));
    }
  }
  if (absent.empty() && misshapen.empty()) return matches;

  std::string cause = cat(files_.location(), ": the weights do not fit the model");
  const auto report = [&](const char* title, const std::vector<std::string>& items) {
    if (!items.empty()) cause += cat("\n  ", title, ": ", join_some(items, kNamesShown));
  };
  report("Wrong shape", misshapen);
  report("Absent", absent);
  if (!absent.empty()) {
    const std::set<std::string> matched(matches.begin(), matches.end());
    std::vector<std::string> spare;
    for (const std::string& name : unused()) {
      if (!matched.contains(name)) spare.push_back(quote(name));
    }
    report("Present but not asked for", spare);
  }
  throw UserError(cause,
                  "Check that config.json belongs to these weights. If they were saved from a "
                  "wrapper, save the model inside it with save_pretrained.");
}

void Weights::load(const NamedTensors& destinations) {
  const std::vector<std::string> names = match(destinations);
  for (size_t i = 0; i < names.size(); ++i) {
    const at::Tensor& destination = destinations[i].second;
    files_.read_into(names[i], destination);
    if (!is_finite(destination.detach())) {
      throw UserError(
          cat(files_.location(), ": tensor ", quote(names[i]), " holds NaN or infinity, as ",
              stored_type_name(destination.scalar_type())),
          "If the run that wrote it diverged, start from an earlier checkpoint.");
    }
    loaded_.insert(names[i]);
  }
}

std::vector<std::string> Weights::unused() const {
  std::vector<std::string> names = files_.names();
  std::erase_if(names, [&](const std::string& name) { return loaded_.contains(name); });
  return names;
}

std::string Weights::fingerprint() const {
  Hasher hasher;
  for (const fs::path& path : files_.paths()) hasher.add(hash_file(path));
  return hasher.hex();
}

}  // namespace quadriga

#include "quadriga/hub/safetensors.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <stdexcept>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/model_files.h"
#include "quadriga/hub/torch_file.h"

namespace quadriga {
namespace {

bool is_plain_memory(const at::Tensor& tensor) { return tensor.is_cpu() && tensor.is_contiguous(); }

// 8-bit floats mean nothing without the scales that are stored beside them.
bool is_wide_float(at::ScalarType type) {
  return c10::isFloatingType(type) && c10::elementSize(type) > 1;
}

void write_values(PendingFile& file, const at::Tensor& tensor) {
  constexpr size_t kLargestCopy = 16 << 20;
  if (is_plain_memory(tensor)) {
    file.write({static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()});
  } else if (tensor.nbytes() <= kLargestCopy) {
    write_values(file, tensor.contiguous().cpu());
  } else {
    for (const at::Tensor& half : tensor.chunk(2)) write_values(file, half.squeeze(0));
  }
}

}  // namespace

void save_safetensors(const fs::path& path, LazyTensors tensors) {
  const auto width = [](const LazyTensor& tensor) {
    return static_cast<int64_t>(c10::elementSize(tensor.type));
  };
  std::ranges::stable_sort(tensors, std::greater(), width);  // so that every tensor is aligned
  std::map<std::string, StoredTensor> header;
  int64_t offset = 0;
  for (const LazyTensor& tensor : tensors) {
    const int64_t bytes = c10::multiply_integers(tensor.shape) * width(tensor);
    const StoredTensor stored{tensor.type, tensor.shape, offset, bytes};
    if (!header.emplace(tensor.name, stored).second) {
      throw std::invalid_argument(
          cat(path.string(), ": two tensors are named ", quote(tensor.name)));
    }
    offset += bytes;
  }
  PendingFile file(path);
  file.write(encode_tensor_header(header));
  for (const LazyTensor& tensor : tensors) {
    const at::Tensor values = tensor.values();
    TORCH_INTERNAL_ASSERT(values.sizes() == tensor.shape && values.scalar_type() == tensor.type);
    write_values(file, values.detach());
  }
  file.commit();
}

TensorFiles TensorFiles::open_model(const fs::path& folder) {
  const auto has_file = [&](const std::string& name) {
    std::error_code ignored;
    return fs::exists(folder / name, ignored);
  };
  const std::optional<WeightsFile> weights = find_weights(has_file);
  if (!weights) refuse_missing_weights(folder.string());
  TensorFiles files;
  if (!weights->is_index) {
    files.add_file(folder / weights->name);
    return files;
  }

  const fs::path index = folder / weights->name;
  const char* remedy = "Copy or download the model again, with all its shards.";
  for (const auto& [shard, names] : read_shard_index(index)) {
    if (!has_file(shard)) {
      throw UserError(cat(index.string(), ": the shard ", quote(shard), " is absent"), remedy);
    }
    files.add_file(folder / shard);
    for (const std::string& name : names) {
      if (files.contains(name) && files.find(name).source == files.sources_.size() - 1) continue;
      throw UserError(cat(index.string(), ": tensor ", quote(name), " is not in ", quote(shard)),
                      remedy);
    }
  }
  return files;
}

void TensorFiles::add_file(const fs::path& path) {
  auto file = std::make_shared<const File>(File::open_input(path));
  refuse_lfs_pointer(*file, path);
  auto header =
      path.extension() == ".bin" ? read_torch_file(*file, path) : read_tensor_header(*file, path);
  for (const auto& [name, stored] : header) {
    if (!contains(name)) continue;
    throw UserError(cat(path.string(), ": tensor ", quote(name), " is also in ",
                        sources_[find(name).source].path.string()),
                    "These files are not parts of one model. Download or save it again.");
  }
  for (auto& [name, stored] : header) {
    tensors_.emplace(name, Entry{sources_.size(), std::move(stored)});
  }
  sources_.push_back({path, std::move(file)});
}

std::vector<fs::path> TensorFiles::paths() const {
  std::vector<fs::path> paths;
  paths.reserve(sources_.size());
  for (const Source& source : sources_) paths.push_back(source.path);
  return paths;
}

std::string TensorFiles::location() const {
  if (sources_.empty()) return "an empty checkpoint";
  const std::string first = sources_.front().path.string();
  const int64_t others = std::ssize(sources_) - 1;
  return others == 0 ? first : cat(first, " and ", counted(others, "other file"));
}

std::vector<std::string> TensorFiles::names() const {
  std::vector<std::string> names;
  names.reserve(tensors_.size());
  for (const auto& [name, entry] : tensors_) names.push_back(name);
  return names;
}

const std::vector<int64_t>& TensorFiles::shape(const std::string& name) const {
  return find(name).stored.shape;
}

bool TensorFiles::share_bytes(const std::string& name, const std::string& other) const {
  const auto place = [](const Entry& entry) {
    const StoredTensor& stored = entry.stored;
    return std::tie(entry.source, stored.offset, stored.type, stored.shape, stored.strides);
  };
  return place(find(name)) == place(find(other));
}

void TensorFiles::read_into(const std::string& name, const at::Tensor& destination) const {
  const auto& [source, stored] = find(name);
  const auto& [path, file] = sources_[source];
  if (destination.sizes() != at::IntArrayRef(stored.shape)) {
    throw UserError(cat(path.string(), ": tensor ", quote(name), " is ", shape_text(stored.shape),
                        ", expected ", shape_text(destination.sizes())),
                    "Use a checkpoint of the same model.");
  }
  const at::ScalarType type = destination.scalar_type();
  if (type != stored.type && !(is_wide_float(type) && is_wide_float(stored.type))) {
    throw UserError(cat(path.string(), ": tensor ", quote(name), " is ",
                        stored_type_name(stored.type), ", expected ", stored_type_name(type)),
                    "Use a checkpoint of the same model that is not quantised.");
  }
  const bool contiguous = stored.strides.empty();
  if (contiguous && type == stored.type && is_plain_memory(destination)) {
    file->read_at(stored.offset, destination.data_ptr(), stored.bytes);
    return;
  }
  const at::Tensor values = at::empty({stored.bytes}, at::kByte).view(stored.type);
  file->read_at(stored.offset, values.data_ptr(), stored.bytes);
  destination.detach().copy_(contiguous ? values.view(stored.shape)
                                        : values.as_strided(stored.shape, stored.strides));
}

const TensorFiles::Entry& TensorFiles::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    throw UserError(cat(location(), ": found no tensor ", quote(name)),
                    "Use a checkpoint of the same model.");
  }
  return found->second;
}

}  // namespace quadriga

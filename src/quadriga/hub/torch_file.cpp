#include "quadriga/hub/torch_file.h"

#include <caffe2/serialize/inline_container.h>

#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/model_files.h"
#include "quadriga/hub/state_dict.h"

namespace quadriga {
namespace {

using Tensors = std::map<std::string, StoredTensor>;
using enum pickle::Object::Kind;

constexpr std::string_view kZipEntryStart = "PK\x03\x04";
constexpr std::string_view kPickleStart = "\x80";

// The zip format: the records "data.pkl" and "data/<key>", none of them compressed.
class Archive {
 public:
  Archive(const File& file, const fs::path& path)
      : file_(file), path_(path), directory_(path.string()) {}

  Tensors read() {
    if (directory_.hasRecord("byteorder") && open("byteorder").bytes(3) == "big") {
      refuse("the values are big-endian");
    }
    ByteReader input = open("data.pkl");
    return StateDict(input, path_).tensors([&](const std::string& key) {
      return locate("data/" + key);
    });
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw UserError(cat(path_.string(), ": ", cause),
                    "Load the model in transformers, and save it with save_pretrained.");
  }

  StorageRange locate(const std::string& name) {
    if (!directory_.hasRecord(name)) throw Damage(cat("the archive has no ", quote(name)));
    // LibTorch gives an offset whether or not the bytes there are the values themselves.
    ByteReader header = from(directory_.getRecordHeaderOffset(name));
    if (header.bytes(kZipEntryStart.size()) != kZipEntryStart) {
      throw Damage(cat(quote(name), " is not where the archive's directory says"));
    }
    header.skip(4);  // the version and the flags, which the method of compression follows
    if (header.number(2) != 0) refuse(cat(quote(name), " is compressed, as torch.save never does"));

    ByteReader record = from(directory_.getRecordOffset(name));
    const int64_t offset = record.position();
    record.skip(directory_.getRecordSize(name));
    return {offset, record.position() - offset};
  }

  ByteReader from(uint64_t offset) const {
    ByteReader input(file_, 0, file_.size());
    input.skip(offset);
    return input;
  }

  ByteReader open(const std::string& name) {
    const StorageRange range = locate(name);
    return {file_, range.offset, range.offset + range.bytes};
  }

  const File& file_;
  const fs::path& path_;
  caffe2::serialize::PyTorchStreamReader directory_;
};

Tensors read_zip(const File& file, const fs::path& path) {
  try {
    return Archive(file, path).read();
  } catch (const c10::Error&) {
    // LibTorch's message runs to several lines about its own internals.
    throw Damage("the zip archive is cut short, or its directory cannot be read");
  }
}

pickle::Document plain_pickle(ByteReader& input) {
  return {input, [](const std::string& name) {
            throw Damage(cat("expected plain data in the pickle, found ", quote(name)));
          }};
}

// The format before torch 1.6 is five pickles: a magic number, a version, facts about the machine,
// the state dict and the keys of its storages. Each storage follows, after its count of elements.
Tensors read_pickles(const File& file, const fs::path& path) {
  constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr int64_t kVersion = 1001;
  ByteReader input(file, 0, file.size());
  if (plain_pickle(input).root().text != kMagic || plain_pickle(input).root().integer != kVersion) {
    throw Damage("the pickle lacks torch's magic number and version");
  }
  plain_pickle(input);  // whatever the machine, values are stored little-endian
  const StateDict dict(input, path);
  const pickle::Document keys = plain_pickle(input);

  const std::map<std::string, int64_t> sizes = dict.element_sizes();
  std::map<std::string, StorageRange> storages;
  for (const pickle::Object* key : keys.root().as(kSequence).items) {
    const auto size = sizes.find(key->as(kText).text);
    if (size == sizes.end()) throw Damage(cat("no tensor has the storage ", quote(key->text)));
    uint64_t bytes = 0;
    if (__builtin_mul_overflow(input.number(8), size->second, &bytes)) {
      throw Damage(cat("the storage ", quote(key->text), " is impossibly large"));
    }
    storages[key->text] = {input.position(), static_cast<int64_t>(bytes)};
    input.skip(bytes);
  }
  if (input.left() > 0)
    throw Damage(cat("the file is too long, by ", counted(input.left(), "byte")));
  return dict.tensors([&](const std::string& key) {
    const auto found = storages.find(key);
    if (found == storages.end()) throw Damage(cat("the storage ", quote(key), " is absent"));
    return found->second;
  });
}

}  // namespace

Tensors read_torch_file(const File& file, const fs::path& path) {
  try {
    if (starts_with(file, kZipEntryStart)) return read_zip(file, path);
    if (starts_with(file, kPickleStart)) return read_pickles(file, path);
    throw Damage("expected a zip archive, or a pickle of protocol 2 or later");
  } catch (const Damage& damage) {
    throw UserError(cat(path.string(), ": ", damage.what()),
                    "The file is damaged, or is not from torch.save. Download or save it again.");
  }
}

}  // namespace quadriga

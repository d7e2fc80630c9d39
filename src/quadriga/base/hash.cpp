#include "quadriga/base/hash.h"

// Inlined, the state's size is known and does not depend on the installed library's version.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <iomanip>

#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"

namespace quadriga {

struct Hasher::State {
  State() { XXH3_128bits_reset(&xxh3); }
  void update(const void* bytes, size_t count) { XXH3_128bits_update(&xxh3, bytes, count); }

  XXH3_state_t xxh3{};
};

Hasher::Hasher() : state_(std::make_unique<State>()) {}
Hasher::Hasher(Hasher&& other) noexcept = default;
Hasher& Hasher::operator=(Hasher&& other) noexcept = default;
Hasher::~Hasher() = default;

Hasher& Hasher::add(std::string_view bytes) {
  const uint64_t length = bytes.size();
  state_->update(&length, sizeof length);
  state_->update(bytes.data(), bytes.size());
  return *this;
}

std::string Hasher::hex() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return cat(std::hex, std::setfill('0'), std::setw(16), hash.high64, std::setw(16), hash.low64);
}

uint64_t Hasher::number() const { return XXH3_128bits_digest(&state_->xxh3).low64; }

std::string hash_file(const fs::path& path) {
  constexpr int64_t kChunk = 128 << 10;  // hashed while it is still in the core's cache
  const File file = File::open_input(path);
  const int64_t size = file.size();
  std::string chunk(kChunk, '\0');
  Hasher hasher;
  for (int64_t offset = 0; offset < size; offset += kChunk) {
    const size_t count = std::min(kChunk, size - offset);
    file.read_at(offset, chunk.data(), count);
    hasher.state_->update(chunk.data(), count);
  }
  return hasher.hex();
}

}  // namespace quadriga

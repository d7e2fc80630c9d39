#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

// Fingerprints: 128-bit XXH3, as 32 hex digits. They detect change and damage, not forgery.
namespace quadriga {

// The hash of a list of fields. Boundaries count: ("ab", "c") differs from ("a", "bc").
class Hasher {
 public:
  Hasher();
  Hasher(Hasher&& other) noexcept;
  Hasher& operator=(Hasher&& other) noexcept;
  ~Hasher();

  Hasher& add(std::string_view bytes);
  // Of the fields so far; more may follow.
  std::string hex() const;
  // Its low 64 bits.
  uint64_t number() const;

 private:
  friend std::string hash_file(const std::filesystem::path& path);
  struct State;

  std::unique_ptr<State> state_;
};

// The hash of a file's contents, as `xxh128sum` prints it.
std::string hash_file(const std::filesystem::path& path);

}  // namespace quadriga

#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

// Reads the wire format of Protocol Buffers, without a schema.
namespace quadriga::protobuf {

enum Wire : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// The keys of fields, by what they hold.
constexpr uint64_t number(uint64_t field) { return field << 3 | kVarint; }
constexpr uint64_t real(uint64_t field) { return field << 3 | kFixed32; }
constexpr uint64_t bytes(uint64_t field) { return field << 3 | kBytes; }

class Malformed : public std::exception {};

class Message {
 public:
  explicit Message(std::string_view encoded) : rest_(encoded) {}

  // Moves to the next field. False at the end.
  bool next();

  uint64_t key() const { return key_; }
  int32_t number() const { return static_cast<int32_t>(bits_); }
  float real() const;
  std::string_view text() const { return text_; }  // or a message within

 private:
  std::string_view take(uint64_t size);
  uint64_t take_varint();

  std::string_view rest_;
  uint64_t key_ = 0;
  uint64_t bits_ = 0;
  std::string_view text_;
};

}  // namespace quadriga::protobuf

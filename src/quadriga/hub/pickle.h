#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "quadriga/hub/byte_reader.h"

// Python's pickle format, protocols 2 to 5, as far as state dicts use it. Nothing is imported or
// called: a call is kept as data, for the reader to make sense of.
namespace quadriga::pickle {

struct Object {
  enum class Kind : uint8_t {
    kNone,
    kInteger,     // `integer`; a bool too
    kNumber,      // a float, or an integer past 64 bits: its bytes in `text`
    kText,        // `text`
    kSequence,    // a tuple or a list: `items`
    kDict,        // an OrderedDict too: keys and values by turns in `items`
    kGlobal,      // "module.name" in `text`
    kCall,        // the global's name in `text`, and the sequence of arguments in `items`
    kPersistent,  // the id of something stored outside the pickle, in `items`
  };

  Kind kind;
  int64_t integer = 0;
  std::string text;
  std::vector<Object*> items;  // may lead back to this object

  bool is_scalar() const { return kind <= Kind::kText; }
  // This object, or Damage if it is of another kind.
  const Object& as(Kind wanted) const;
  // An item of a sequence, or Damage.
  const Object& at(size_t index) const;
};

// One pickle. Its objects own nothing of each other, so no depth of nesting leads to recursion.
class Document {
 public:
  // Is given each "module.name" but OrderedDict's, and throws unless the reader knows it.
  using CheckGlobal = std::function<void(const std::string&)>;

  // Leaves `input` just past the pickle's end.
  Document(ByteReader& input, const CheckGlobal& check_global);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Object& root() const { return *root_; }
  const std::deque<Object>& objects() const { return objects_; }

 private:
  std::deque<Object> objects_;
  const Object* root_ = nullptr;
};

}  // namespace quadriga::pickle

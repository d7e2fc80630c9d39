#pragma once

#include <memory>

#include "quadriga/data/value.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's own name
using PyObject = struct _object;

namespace quadriga::python {

// A Python object that any thread may hold, call and drop. It takes the GIL as it needs it.
class Object {
 public:
  // One that came from Python as an opaque Value.
  explicit Object(std::same_as<Value> auto opaque) : self_(std::move(opaque)) {}

  // Python's exception goes through C++ as it is, but for a lack of device memory.
  Value call(const char* method, const Value::List& arguments = {}) const;

 private:
  Value self_;
};

// With the GIL. None, numbers, text, tensors, lists and dicts with text keys are themselves, and
// all else is opaque. The second gives a new reference.
Value to_value(PyObject* object);
PyObject* to_python(const Value& value);

// Opaque objects go from rank to rank as pickles.
void use_pickle_between_ranks();

}  // namespace quadriga::python

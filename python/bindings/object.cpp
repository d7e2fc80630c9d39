#include "python/bindings/object.h"

#include <pybind11/pybind11.h>
#include <torch/csrc/autograd/python_variable.h>

#include "quadriga/data/wire.h"

namespace quadriga::python {
namespace {

namespace py = pybind11;

Value opaque(py::handle object) {
  const auto drop = [](const py::object* held) {
    const py::gil_scoped_acquire gil;
    delete held;
  };
  return Value::opaque(std::shared_ptr<const py::object>(
      new py::object(py::reinterpret_borrow<py::object>(object)), drop));
}

py::object object_of(const Value& value) {
  return py::reinterpret_steal<py::object>(to_python(value));
}

// Nothing for what is not text, or holds half a surrogate pair.
std::optional<std::string> text_of(py::handle object) {
  if (!PyUnicode_CheckExact(object.ptr())) return std::nullopt;
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size))
    return std::string(text, size);
  PyErr_Clear();
  return std::nullopt;
}

Value map_of(py::handle object) {
  Value::Map map;
  for (const auto [key, item] : py::reinterpret_borrow<py::dict>(object)) {
    const std::optional<std::string> name = text_of(key);
    if (!name) return opaque(object);
    map[*name] = to_value(item.ptr());
  }
  return map;
}

struct ToPython {
  py::object operator()(std::monostate /*nothing*/) const { return py::none(); }
  py::object operator()(const at::Tensor& tensor) const {
    return py::reinterpret_steal<py::object>(THPVariable_Wrap(tensor));
  }
  py::object operator()(const Value::List& items) const {
    py::list list;
    for (const Value& item : items) list.append(object_of(item));
    return list;
  }
  py::object operator()(const Value::Map& items) const {
    py::dict dict;
    for (const auto& [key, item] : items) dict[py::str(key)] = object_of(item);
    return dict;
  }
  py::object operator()(const Value::Opaque& held) const {
    return Value(held).object<py::object>();
  }
  py::object operator()(const auto& plain) const { return py::cast(plain); }
};

}  // namespace

Value to_value(PyObject* object) {
  if (object == Py_None) return {};
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_CheckExact(object)) return PyFloat_AsDouble(object);
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return number;
  }
  if (THPVariable_Check(object)) return THPVariable_Unpack(object);
  if (std::optional<std::string> text = text_of(object)) return std::move(*text);
  if (PyDict_CheckExact(object)) return map_of(object);
  if (!PyList_CheckExact(object)) return opaque(object);
  Value::List list;
  for (const py::handle item : py::handle(object)) list.push_back(to_value(item.ptr()));
  return list;
}

PyObject* to_python(const Value& value) {
  return std::visit(ToPython(), value.variant()).release().ptr();
}

Value Object::call(const char* method, const Value::List& arguments) const {
  const py::gil_scoped_acquire gil;
  try {
    return to_value(self_.object<py::object>().attr(method)(*object_of(arguments)).ptr());
  } catch (const py::error_already_set& error) {
    TORCH_CHECK_WITH(OutOfMemoryError,
                     !error.matches(py::module_::import("torch").attr("OutOfMemoryError")),
                     std::string(py::str(error.value())));
    throw;
  }
}

void use_pickle_between_ranks() {
  set_opaque_codec(
      {[](const Value& object) {
         const py::gil_scoped_acquire gil;
         return py::module_::import("pickle").attr("dumps")(object_of(object)).cast<std::string>();
       },
       [](const std::string& bytes) {
         const py::gil_scoped_acquire gil;
         return opaque(py::module_::import("pickle").attr("loads")(py::bytes(bytes)));
       }});
}

}  // namespace quadriga::python

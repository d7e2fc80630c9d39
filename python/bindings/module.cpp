#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "python/bindings/calls.h"
#include "python/bindings/runtime.h"
#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/build.h"
#include "quadriga/data/batch_form.h"

namespace pybind11::detail {

template <>
struct type_caster<quadriga::Value> {
  PYBIND11_TYPE_CASTER(quadriga::Value, const_name("object"));
  bool load(handle source, bool /*converts*/) {
    value = quadriga::python::to_value(source.ptr());
    return true;
  }
  static handle cast(const quadriga::Value& source, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return quadriga::python::to_python(source);
  }
};

}  // namespace pybind11::detail

namespace quadriga::python {
namespace {

namespace py = pybind11;

// A notebook shows what goes to sys.stderr, and not what goes to the descriptor.
void write_to_stderr(const std::string& text) {
  const py::gil_scoped_acquire gil;
  const py::object stream = py::module_::import("sys").attr("stderr");
  if (stream.is_none()) return;
  stream.attr("write")(py::bytes(text).attr("decode")("utf-8", "replace"));
  stream.attr("flush")();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is pybind11's
void translate_stop(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Stopped& stop) {
    if (stop.signal() == SIGINT) return PyErr_SetNone(PyExc_KeyboardInterrupt);
    PyErr_SetObject(PyExc_SystemExit, py::int_(status_for_signal(stop.signal())).ptr());
  }
}

void define(py::module_& core) {
  log::redirect(write_to_stderr);
  use_pickle_between_ranks();
  lazy::provide(c10::kXLA, [] {
    const py::gil_scoped_acquire gil;
    return runtime_on(Object(to_value(py::module_::import("quadriga._xla").attr("Xla")().ptr())));
  });
  py::register_local_exception<UserError>(core, "UserError", PyExc_ValueError);
  py::register_local_exception_translator(translate_stop);

  const py::call_guard<py::gil_scoped_release> without_gil;
  core.attr("version") = build::kRelease;
  core.def("log", [](const std::string& line) { log::info(line); }, without_gil);
  core.def("describe_options", describe_options);
  core.def(
      "check", [](const std::string& keywords, bool comments) { options_in(keywords, comments); },
      without_gil);
  core.def("surroundings", surroundings, without_gil);
  core.def(
      "perform",
      [](const std::string& action, const Value& job) { return perform(action, Object(job)); },
      without_gil);
  core.def(
      "run",
      [](const std::string& command, const std::string& keywords, const Value& answer) {
        return run_command(command, keywords, Object(answer));
      },
      without_gil);
  core.def(
      "run_arguments",
      [](const std::vector<std::string>& arguments, const Value& answer) {
        return run_arguments(arguments, Object(answer));
      },
      without_gil);
  core.def("split_and_join", [](const Value& batch, size_t examples) {
    const BatchForm form(batch, examples);
    return form.join(form.split(batch, examples));
  });
}

}  // namespace
}  // namespace quadriga::python

PYBIND11_MODULE(_core, core) { quadriga::python::define(core); }

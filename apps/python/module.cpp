#include "apps/python/binding.hpp"
#include "core/device.hpp"
#include "core/memory.hpp"
#include "core/settings.hpp"
#include "io/result_file.hpp"
#include "jobs/shipped.hpp"

namespace residua::python {

Value to_value(const py::handle& object) {
  if (object.is_none()) return {};
  if (py::isinstance<py::bool_>(object)) return object.cast<bool>();
  if (py::isinstance<py::int_>(object)) return object.cast<int64_t>();
  if (py::isinstance<py::float_>(object)) return object.cast<double>();
  if (py::isinstance<py::str>(object)) return object.cast<std::string>();
  if (py::isinstance<py::dict>(object)) {
    Value::Table table;
    for (const auto& [key, item] : object.cast<py::dict>()) {
      table.emplace_back(key.cast<std::string>(), to_value(item));
    }
    return table;
  }
  Value::Array items;
  for (const py::handle item : object.cast<py::list>()) items.push_back(to_value(item));
  return items;
}

py::object from_value(const Value& value) {
  if (value.is_null()) return py::none();
  if (value.is<bool>()) return py::bool_(value.as<bool>());
  if (value.is<int64_t>()) return py::int_(value.as<int64_t>());
  if (value.is<double>()) return py::float_(value.number());
  if (value.is<std::string>()) return py::str(value.as<std::string>());
  if (value.is<Value::Array>()) return py::cast(value.as<Value::Array>());
  py::dict table;
  for (const auto& [key, item] : value.as<Value::Table>()) table[py::str(key)] = from_value(item);
  return table;
}

namespace {

void translate(std::exception_ptr thrown) {
  const auto raise = [](const char* name, const char* message) {
    py::set_error(py::module_::import("residua.errors").attr(name),
                  py::bytes(message).attr("decode")("utf-8", "backslashreplace"));
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const InputError& error) {
    raise("InputError", error.what());
  } catch (const SolveFailure& error) {
    raise("SolveError", error.what());
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError, out_of_memory().what());
  } catch (const c10::Error& error) {
    py::set_error(PyExc_RuntimeError, error.what_without_backtrace());
  }
}

}  // namespace
}  // namespace residua::python

// NOLINTNEXTLINE: the macro is pybind11's.
PYBIND11_MODULE(_native, module) {
  using namespace residua;
  pybind11::register_local_exception_translator(python::translate);
  module.attr("version") = code_version();
  module.def("keep_shipped_files_in", keep_shipped_files_in);
  module.def("kind_of", [](const Path& path) {
    return Settings(open_result(path, "").attributes()).text("kind", "");
  });
  module.def("call_strictly", [](const pybind11::function& call) {
    const StrictGpuArithmetic strict;
    return call();
  });
  python::bind_solutions(module);
  python::bind_rankings(module);
  python::bind_oracle(module);
}

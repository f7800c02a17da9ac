#pragma once
// The module residua._native. The package beside it converts arguments and results.

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>

#include "core/value.hpp"

namespace residua::python {

namespace py = pybind11;

/// From None, bool, int, float, str, list and dict with str keys, and back.
Value to_value(const py::handle& object);
py::object from_value(const Value& value);

void bind_solutions(py::module_& module);
void bind_rankings(py::module_& module);
void bind_oracle(py::module_& module);

}  // namespace residua::python

template <>
struct pybind11::detail::type_caster<residua::Value> {
  PYBIND11_TYPE_CASTER(residua::Value, const_name("object"));

  bool load(handle source, bool /*convert*/) {
    value = residua::python::to_value(source);
    return true;
  }
  static handle cast(const residua::Value& source, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return residua::python::from_value(source).release();
  }
};

#include "apps/python/binding.hpp"
#include "methods/oracle_optimizer.hpp"

namespace residua::python {
namespace {

/// An object that any thread may copy, call with the GIL, or let go of.
std::shared_ptr<py::object> shared(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) {
            const py::gil_scoped_acquire gil;
            delete held;
          }};
}

/// `draw(rows, seed)` returns a function that gives a list of tensors.
DrawResiduals python_constraints(py::object draw) {
  return [draw = shared(std::move(draw))](int64_t rows, RandomStream random) -> Residuals {
    const py::gil_scoped_acquire gil;
    return [residuals = shared((*draw)(rows, random.bits() >> 1U))] {
      const py::gil_scoped_acquire held;
      return (*residuals)().cast<std::vector<Tensor>>();
    };
  };
}

/// The settings are a problem file's: `train.optimizer`, its table, and `oracle`.
std::unique_ptr<OracleOptimizer> make_oracle(const std::vector<Tensor>& parameters, py::object draw,
                                             const Value& settings, uint64_t seed) {
  const Settings root(settings);
  const OracleOptions options{.optimizer = read_optimizer(root),
                              .oracle = OracleConstants::read(root.table("oracle")),
                              .seed = seed};
  root.refuse_unread();
  return std::make_unique<OracleOptimizer>(parameters, python_constraints(std::move(draw)),
                                           options);
}

}  // namespace

void bind_oracle(py::module_& module) {
  py::class_<OracleOptimizer>(module, "Oracle")
      .def(py::init(&make_oracle))
      .def(
          "step",
          [](OracleOptimizer& self, double rate) { return self.step(rate) == Line::commit; },
          py::call_guard<py::gil_scoped_release>())
      .def("state", [](const OracleOptimizer& self) { return self.state().entries(); })
      .def("restore", [](OracleOptimizer& self, const std::map<std::string, Tensor>& entries) {
        State state;
        for (const auto& [name, tensor] : entries) state.put(name, tensor);
        self.restore(state);
      });
}

}  // namespace residua::python

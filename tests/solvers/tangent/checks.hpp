#pragma once
// What the tests of every time-dependent physics ask.

#include "core/random.hpp"
#include "solvers/tangent/family.hpp"
#include "tests/solvers/runtime.hpp"

namespace residua::checks {

std::unique_ptr<PhysicsFamily> make_family(const Value& attributes, at::IntArrayRef prediction);

Tensor scalar(double value);
double magnitude(const Tensor& tensor);

/// The order in e, between e and e / 10, of F(w + e delta) - (1 - e) F(w). It is 2 only if the
/// correction delta comes from the exact tangent.
double taylor_order(const Physics& physics, const Tensor& w, double e);

/// The order in e, between e and e / 10, of the proxy's error from the anchor u + e direction.
double proxy_order(const Physics& physics, const Tensor& u, const Tensor& direction, double e);

/// Compares solutions, proxies and raw residuals for tests/data/NAME.h5 with its expected file.
void expect_test_library(const std::string& name);

/// The message of the SolveFailure that `action` throws, or "no failure".
std::string solve_failure(const std::function<void()>& action);

}  // namespace residua::checks

#pragma once

#include "solvers/tangent/equation/formed_case.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// As `PhysicsFamily::proxy_solver`, by finite volumes for each case of a conservation law that is
/// not smooth, and otherwise by finite differences.
std::unique_ptr<ProxySolver> equation_proxies(const CaseForms& forms,
                                              const std::vector<CaseInputs>& cases,
                                              const ProxyOptions& options);

}  // namespace residua

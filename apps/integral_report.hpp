#pragma once

#include <string>
#include <vector>

#include "apps/command_line.hpp"
#include "jobs/prediction/integrals.hpp"

namespace residua {

inline const Flag integrate_flag{
    .name = "integrate",
    .value = "NAME=EXPR",
    .help = "print an integral over the domain, or with @NAME over a side or region; repeatable",
    .repeatable = true};

/// Integrals that have been taken, for a command's text or JSON.
class IntegralReport {
 public:
  IntegralReport() = default;
  /// Takes them, and warns of any that has not converged.
  IntegralReport(const ContinuousSolution& solution, std::vector<Integral> integrals,
                 const Slices& slices);

  std::string text() const;
  /// Adds `integrals`, `quadrature_errors` and `integrals_at`, if there are any.
  void add_to(Value& json) const;

 private:
  std::vector<Integral> integrals_;
  std::vector<IntegralValues> found_;
};

}  // namespace residua

#pragma once

#include <memory>
#include <vector>

#include "core/state.hpp"
#include "equation/regions.hpp"
#include "equation/thin_layers.hpp"
#include "equation/viscosity.hpp"
#include "nets/embedding.hpp"

namespace residua {

/// Where a problem's solution is not smooth at the scale of its domain, as far as its text tells.
/// A network has an output for each field in each region, and further inputs for each thin layer.
struct Structure {
  Regions regions{};
  std::vector<ThinLayer> layers{};
  ExtraInputs inputs{};
  std::vector<Expression> input_functions{};  ///< What `inputs` evaluates.

  /// Where time is marched: the layers that are thin in time, and, in order, the times at which
  /// windows must end since the data jump there, or a pulse starts or ends.
  std::vector<ThinLayer> pulses{};
  std::vector<double> breaks{};

  bool can_form_shocks = false;
  Viscosity first_viscosity{};  ///< None, unless the initial state jumps.

  /// What it takes to evaluate such a network: its regions, stiff fields and inputs.
  State description{};
};

/// That of a smooth problem.
std::shared_ptr<const Structure> no_structure();

/// Throws InputError if the problem has jumps that training cannot follow.
std::shared_ptr<const Structure> structure_of(const Problem& problem, bool is_marched);

/// A structure with the further inputs of another, on the same axes.
std::shared_ptr<const Structure> with_inputs_of(const Structure& other, Structure structure);

/// What a description holds, which may be nothing.
std::shared_ptr<const Structure> restored_structure(const Problem& problem,
                                                    const State& description);

/// Throws InputError if one smooth network, trained at uniform points, would solve another problem.
void require_plain_structure(const Problem& problem);

}  // namespace residua

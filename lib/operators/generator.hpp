#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "operators/network.hpp"
#include "rank/physics.hpp"

namespace residua {

/// A distribution of inputs, by how it departs from the one that the models are trained on.
struct Stratum {
  std::string_view name;
  bool shifts_frequency = false;
  bool shifts_parameters = false;

  bool is_shifted() const { return shifts_frequency || shifts_parameters; }
};

inline constexpr Stratum in_distribution{"in_distribution"};
inline constexpr std::array strata = {in_distribution, Stratum{"frequency", true, false},
                                      Stratum{"parameter", false, true},
                                      Stratum{"combined", true, true}};

/// The random cases of one equation, and how a neural operator sees them.
class CaseGenerator {
 public:
  virtual ~CaseGenerator() = default;

  /// The root attributes of a library of these cases, `physics` among them.
  virtual Value attributes() const = 0;
  virtual std::vector<int64_t> prediction_shape() const = 0;
  virtual Signature signature() const = 0;

  /// One case, as a library holds it: float64, on the CPU.
  virtual CaseInputs draw(RandomStream random, const Stratum& stratum) const = 0;

  /// Its fields, and a constant channel of order one for each scalar. Shape: [inputs, grid].
  virtual Tensor encode(const CaseInputs& inputs) const = 0;

  /// The predictions that a network's outputs stand for, which meet the initial and boundary
  /// conditions exactly. Differentiable.
  /// Shapes: [batch, inputs, grid], [batch, outputs, grid] -> [batch, prediction].
  virtual Tensor decode(const Tensor& channels, const Tensor& outputs) const = 0;
};

/// The generator that `physics` names, with the grids in the table of that name. Throws InputError.
std::unique_ptr<CaseGenerator> read_generator(const Settings& study);

/// One endless sequence of cases. Those of different seeds, splits or strata are independent.
struct CaseSequence {
  int64_t seed = 0;
  std::string_view split;  ///< "training", "validation" or "evaluation".
  Stratum stratum = in_distribution;

  CaseInputs draw(const CaseGenerator& generator, int64_t index) const {
    return generator.draw(RandomStream(seed).child(split).child(stratum.name).child(index),
                          stratum);
  }
};

}  // namespace residua

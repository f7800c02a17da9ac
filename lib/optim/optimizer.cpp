#include "optim/optimizer.hpp"

#include <array>

#include "core/choice.hpp"

namespace residua {

OptimizerMaker read_optimizer(const Settings& root) {
  using Row = Choice<OptimizerMaker>;
  constexpr std::array optimizers{Row{"sgd", read_sgd}, Row{"adam", read_adam},
                                  Row{"soap", read_soap}, Row{"kron", read_kron}};
  return read_choice(root, "optimizer", "soap", optimizers);
}

}  // namespace residua

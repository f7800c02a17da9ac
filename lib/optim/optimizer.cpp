// To add an optimizer, write it in a new file; sgd.cpp is the shortest. Without a metric, ORACLE
// abstains. Declare its `read_NAME`, which reads the table [NAME], in optimizer.hpp, and add a row
// to `optimizers`. Name it in the help of --optimizer, and in optimizer_test.cpp.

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

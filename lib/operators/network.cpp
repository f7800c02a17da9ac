#include "operators/network.hpp"

#include <array>

#include "operators/fno.hpp"

namespace residua {
namespace {

struct Architecture {
  std::string_view name;
  std::unique_ptr<OperatorNetwork> (*read)(const Settings&, const Signature&);
};

constexpr std::array architectures = {Architecture{"fno", read_fno}};

}  // namespace

std::unique_ptr<OperatorNetwork> read_operator(const Settings& settings,
                                               const Signature& signature) {
  return choose_row(settings, "kind", "fno", architectures).read(settings, signature);
}

}  // namespace residua

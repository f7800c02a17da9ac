#include "operators/network.hpp"

#include <array>

#include "operators/cno.hpp"
#include "operators/fno.hpp"

namespace residua {
namespace {

struct Architecture {
  std::string_view name;
  std::unique_ptr<OperatorNetwork> (*read)(const Settings&, const Signature&);
};

// A new OperatorNetwork has a row here.
constexpr std::array architectures = {Architecture{"fno", read_fno}, Architecture{"cno", read_cno}};

}  // namespace

void require_channels(const Signature& signature, const Tensor& channels) {
  std::vector<int64_t> shape{any_extent, signature.inputs};
  shape.insert(shape.end(), signature.grid.begin(), signature.grid.end());
  require_shape(channels, shape, "channels");
}

std::unique_ptr<OperatorNetwork> read_operator(const Settings& settings,
                                               const Signature& signature) {
  if (signature.grid.empty() || signature.grid.size() > 2) {
    throw std::invalid_argument("a neural operator needs a 1D or 2D grid, not " +
                                describe(signature.grid));
  }
  return choose_row(settings, "kind", "fno", architectures).read(settings, signature);
}

}  // namespace residua

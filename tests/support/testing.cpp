#include "tests/support/testing.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "core/error.hpp"

namespace residua {

double relative_error(const Tensor& found, const Tensor& expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (found.sizes() != expected.sizes()) return infinity;
  const Tensor truth = expected.to(at::kCPU, at::kDouble);
  const auto gap = (found.to(at::kCPU, at::kDouble) - truth).abs().max().item<double>();
  if (std::isnan(gap)) return infinity;
  return gap == 0 ? 0 : gap / truth.abs().max().item<double>();
}

std::string input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "residua test XXXXXX";
  if (!mkdtemp(name.data())) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(const std::string& name,
                                           const std::string& bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

}  // namespace residua

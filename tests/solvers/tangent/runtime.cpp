// The one Runtime of this test program.

#include "solvers/petsc/runtime.hpp"

#include <gtest/gtest.h>

#include <optional>

namespace residua {
namespace {

class LiveRuntime final : public testing::Environment {
 public:
  void SetUp() override { runtime_.emplace(); }
  void TearDown() override { runtime_.reset(); }

 private:
  std::optional<Runtime> runtime_;
};

[[maybe_unused]] const auto* const environment = testing::AddGlobalTestEnvironment(new LiveRuntime);

}  // namespace
}  // namespace residua

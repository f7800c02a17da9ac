#pragma once

#include "solvers/petsc/runtime.hpp"
#include "tests/support/testing.hpp"

namespace residua {

/// A process has one Runtime, ever. This one lives from the first test to the last.
class WithRuntime : public testing::Environment {
 public:
  void SetUp() override { runtime_ = std::make_unique<Runtime>(); }
  void TearDown() override { runtime_.reset(); }

 private:
  std::unique_ptr<Runtime> runtime_;
};

inline const auto* const with_runtime = testing::AddGlobalTestEnvironment(new WithRuntime);

}  // namespace residua

#pragma once

#include <ATen/Parallel.h>
#include <gtest/gtest.h>

#include "core/device.hpp"

namespace residua {

/// Tests that skip without a GPU.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (gpu.is_cpu()) GTEST_SKIP() << "no GPU is visible, or LibTorch was built without CUDA";
  }

  StrictGpuArithmetic strict;
  at::Device gpu = choose_device("auto");
};

/// While alive, tensor operations have so many threads in place of the tests' one.
class Threads {
 public:
  explicit Threads(int count) { at::set_num_threads(count); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { at::set_num_threads(1); }
};

}  // namespace residua

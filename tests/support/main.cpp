#include <gtest/gtest.h>

#include "core/device.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  residua::prepare_process(1);
  return RUN_ALL_TESTS();
}

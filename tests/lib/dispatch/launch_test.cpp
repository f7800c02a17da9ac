#include "dispatch/launch.hpp"

#include <cstdlib>
#include <map>

#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// The size of the launch in an environment that holds only these of the launchers' variables.
int size_under(const std::map<std::string, std::string>& variables, bool is_on_terminal = false) {
  std::map<std::string, std::string> earlier;
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_PTY_PORT"}) {
    if (const char* value = std::getenv(name)) earlier[name] = value;
    unsetenv(name);
  }
  for (const auto& [name, value] : variables) {
    if (const char* before = std::getenv(name.c_str())) earlier[name] = before;
    setenv(name.c_str(), value.c_str(), 1);
  }
  const int size = find_launch(is_on_terminal).size;
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
  for (const auto& [name, value] : earlier) setenv(name.c_str(), value.c_str(), 1);
  return size;
}

TEST(Launch, CountsTheTasksOfAStepButNotThoseOfAnAllocation) {
  EXPECT_EQ(size_under({{"SLURM_NTASKS", "8"}, {"SLURM_PROCID", "0"}}), 1);
  EXPECT_EQ(size_under({{"SLURM_STEP_NUM_TASKS", "8"}, {"SLURM_PROCID", "3"}}), 8);
  const std::map<std::string, std::string> interactive{
      {"SLURM_STEP_NUM_TASKS", "8"}, {"SLURM_PROCID", "0"}, {"SLURM_PTY_PORT", "1"}};
  EXPECT_EQ(size_under(interactive, true), 1);
  EXPECT_EQ(size_under(interactive, false), 8);
  EXPECT_EQ(size_under({{"SLURM_STEP_NUM_TASKS", "8"},
                        {"SLURM_PROCID", "0"},
                        {"OMPI_COMM_WORLD_SIZE", "1"},
                        {"OMPI_COMM_WORLD_RANK", "0"}}),
            1);
  EXPECT_EQ(size_under({{"PMI_SIZE", "4"}, {"PMI_RANK", "0"}}), 4);
  EXPECT_EQ(size_under({{"PMI_SIZE", "4x"}, {"PMI_RANK", "0"}}), 1);
}

}  // namespace
}  // namespace residua

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace residua {

/// What is wrong with a user's input. `file` and `place` may be empty where they do not apply.
struct Fault {
  std::string file{};
  std::string place{};
  std::string cause{};
  std::string remedy{};
};

/// Bad input, which its author can mend. The program exits with code 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(Fault fault);
  const Fault& fault() const { return fault_; }

 private:
  Fault fault_;
};

/// Where and why an iteration stopped short of its answer.
struct Stop {
  std::string solver{};
  std::string reason{};
  std::int64_t step = 0;
  double residual = 0;  ///< NaN where the solver has none.
  std::string remedy{};
};

/// A solve that did not converge, or that blew up. The program exits with code 1.
class SolveFailure : public std::runtime_error {
 public:
  explicit SolveFailure(Stop stop);
  const Stop& stop() const { return stop_; }

 private:
  Stop stop_;
};

/// A remedy for a name that is not among `known`: its nearest match, or else all of them.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// "a, b, c".
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

}  // namespace residua

#pragma once

#include <string>
#include <vector>

#include "io/files.hpp"

namespace residua {

/// The scripts of analysis/figures, with a Python that can run them.
class FigureScripts {
 public:
  /// Takes $RESIDUA_PYTHON, or else the first with matplotlib and h5py of the Python installed with
  /// our libraries and the one on PATH. Throws std::runtime_error, saying what to install.
  FigureScripts();

  /// Runs a script, and returns what it wrote to stderr. Throws std::runtime_error if it fails.
  std::string run(const std::string& script, const std::vector<std::string>& arguments) const;

 private:
  std::vector<std::string> environment_;
  std::string python_;
};

}  // namespace residua

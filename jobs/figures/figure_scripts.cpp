#include "jobs/figures/figure_scripts.hpp"

#include <cstdlib>
#include <format>
#include <stdexcept>

#include "core/error.hpp"
#include "jobs/shipped.hpp"
#include "jobs/subprocess.hpp"

namespace residua {
namespace {

std::vector<std::string> candidate_pythons() {
  if (const char* named = std::getenv("RESIDUA_PYTHON"); named && *named) return {named};
  std::vector<std::string> pythons{program_beside_mpi("python3")};
  if (pythons.front() != "python3") pythons.emplace_back("python3");
  return pythons;
}

/// -B leaves no bytecode among the installed files.
std::vector<std::string> command(const std::string& python, const std::string& script) {
  const Path path = shipped_folder("figures") / script;
  if (!exists(path)) {
    throw std::runtime_error(path.string() +
                             " is missing\n  fix: keep bin/ and share/ together, as installed");
  }
  return {python, "-B", path};
}

}  // namespace

FigureScripts::FigureScripts() : environment_(environment_variables()) {
  std::vector<std::string> faults;
  for (const std::string& python : candidate_pythons()) {
    const Finished probe = run_program(command(python, "requirements.py"), environment_);
    if (probe.exit_code == 0) {
      python_ = python;
      return;
    }
    faults.push_back(std::format("{}: {}", python, probe.errors.empty() ? "failed" : probe.errors));
  }
  throw std::runtime_error(
      "figures need Python with matplotlib and h5py (" + join(faults, "; ") +
      ")\n  fix: run `pip install matplotlib h5py`, or set RESIDUA_PYTHON to a Python with them");
}

std::string FigureScripts::run(const std::string& script,
                               const std::vector<std::string>& arguments) const {
  std::vector<std::string> words = command(python_, "launch.py");
  words.push_back(Path(script).stem());
  words.insert(words.end(), arguments.begin(), arguments.end());
  const Finished done = run_program(words, environment_);
  if (done.exit_code != 0) throw std::runtime_error(script + " failed: " + done.errors);
  return done.errors;
}

}  // namespace residua

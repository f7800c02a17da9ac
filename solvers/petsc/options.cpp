#include "solvers/petsc/options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>
#include <string_view>

#include "solvers/petsc/handles.hpp"

namespace residua {
namespace {

bool is_name(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1]));
}

bool is_numerical(std::string_view name) {
  constexpr std::array<std::string_view, 8> harmless{
      "_monitor", "_view",     "_converged_reason",  "-log_",
      "-info",    "-options_", "-no_signal_handler", "-skip_petscrc"};
  return std::ranges::none_of(harmless, [&](auto part) { return name.find(part) != name.npos; });
}

}  // namespace

std::vector<std::string> numerical_petsc_options() {
  if (!PetscInitializeCalled) return {};
  char* all = nullptr;
  check(PetscOptionsGetAll(nullptr, &all));
  std::istringstream words(all);
  check(PetscFree(all));

  std::vector<std::string> options;
  bool is_kept = false;
  for (std::string word; words >> word;) {
    if (is_name(word)) {
      is_kept = is_numerical(word);
      if (is_kept) options.push_back(word);
    } else if (is_kept) {
      options.back() += " " + word;
    }
  }
  return options;
}

}  // namespace residua

#include <c10/util/Exception.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <format>
#include <iostream>
#include <optional>

#include "apps/commands.hpp"
#include "core/memory.hpp"
#include "dispatch/lockstep.hpp"
#include "io/hdf5_lifetime.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

std::string overview() {
  std::string text =
      "usage: residua COMMAND ...\n\n"
      "Trains physics-informed networks, and ranks trained models, from a PDE's residual.\n\n";
  for (const Command& command : commands()) {
    text += std::format("  {:<10} {}\n", command.name, command.summary);
  }
  return text + "\nSee `residua COMMAND --help`.\n";
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

/// Whether a launcher started this process as a rank other than zero.
bool is_follower() {
  const char* rank = std::getenv("PMIX_RANK");
  return rank && std::string_view(rank) != "0";
}

/// Open MPI holds back a line that is not yet whole, and may then pass it on to the other stream.
void write_whole_lines_if_launched() {
  if (!std::getenv("PMIX_RANK") || ::isatty(STDERR_FILENO)) return;
  std::setvbuf(stderr, nullptr, _IOLBF, BUFSIZ);
  std::cerr << std::nounitbuf;
}

int run(const std::vector<std::string>& words) {
  if (words.empty()) {
    std::cerr << overview();
    return 2;
  }
  if (asks_for_help(words[0]) || words[0] == "help") {
    std::cout << overview();
    return 0;
  }
  if (words[0] == "--version") {
    std::cout << "residua " << code_version() << '\n';
    return 0;
  }
  const std::vector<Command> known = commands();
  const auto command = std::ranges::find(known, words[0], &Command::name);
  if (command == known.end()) {
    throw InputError({.cause = "unknown command `" + words[0] + "`",
                      .remedy = suggest(words[0], names_of(known))});
  }
  if (std::ranges::any_of(words, asks_for_help)) {
    std::cout << help(*command);
    return 0;
  }
  std::optional<CommandLine> line;
  try {
    line.emplace(*command, std::vector(words.begin() + 1, words.end()));
  } catch (const InputError&) {
    // Rank zero has the same words, and refuses them for all. A failure here could end it first.
    if (is_follower()) return 0;
    throw;
  }
  return command->run(*line);
}

int fail(const char* message, int exit_code) {
  std::cerr << "error: " << message << '\n';
  return exit_code;
}

}  // namespace
}  // namespace residua

int main(int argc, char** argv) {
  residua::keep_hdf5_running();
  residua::write_whole_lines_if_launched();
  try {
    return residua::run({argv + 1, argv + argc});
  } catch (const residua::FailureOnRankZero&) {
    return 0;  // A failure here could end rank zero before it has said why.
  } catch (const residua::InputError& error) {
    return residua::fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return residua::fail(residua::out_of_memory().what(), 2);
  } catch (const c10::Error& error) {
    return residua::fail(error.what_without_backtrace(), 1);
  } catch (const std::exception& error) {
    return residua::fail(error.what(), 1);
  }
}

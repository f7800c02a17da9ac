// bench_ranking: the timings of `./run bench ranking` that need no command. It answers each line of
// its input with a line of CPU seconds on one thread, or with an error.
//
//   solve LIBRARY   solves every case directly, and writes /final to LIBRARY's .solved.h5
//   share LIBRARY   for 16 models in the first case: the shared response, and a correction for each

#include <algorithm>
#include <ctime>
#include <iostream>

#include "core/device.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/library_file.hpp"
#include "rank/shared_response.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

double cpu_seconds(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

std::string time_solves(const LibraryFile& library) {
  std::vector<Tensor> finals;
  double seconds = 0;
  for (int64_t index = 0; index < library.all_cases().count; ++index) {
    const CaseInputs inputs = library.read_inputs(index).inputs;
    Tensor state;
    seconds += cpu_seconds([&] { state = library.family().solve(inputs, 1); });
    finals.push_back(library.has_time() ? state[-1] : state);
  }
  ResultWriter out(library.path().replace_extension(".solved.h5"), {.kind = "truth"});
  out.write("final", at::stack(finals));
  out.commit();
  return std::format("{}", seconds);
}

std::string time_sharing(const LibraryFile& library) {
  const LibraryCase read = library.read(0);
  // The last model is broken, and has no correction.
  std::vector<int64_t> models(16);
  for (int64_t i = 0; i < 16; ++i) models[i] = i % (read.predictions.size(0) - 1);
  const auto physics = library.family().pose(read.inputs);
  const Tensor states = lifted_states(*physics, read, models);
  const auto shared = [&] {
    return cpu_seconds([&] { shared_response(*physics, states, anchors[0]); });
  };
  // The first use also chooses the steps.
  const double one = std::min({shared(), shared(), shared()});
  const double each = cpu_seconds([&] {
    for (const Tensor& state : states.unbind()) physics->correction(state);
  });
  return std::format("{} {}", one, each);
}

std::string answer(const std::string& verb, const Path& path) {
  try {
    const LibraryFile library(path);
    return verb == "share" ? time_sharing(library) : time_solves(library);
  } catch (const std::exception& error) {
    const std::string message = error.what();
    return "error: " + message.substr(0, message.find('\n'));
  }
}

}  // namespace
}  // namespace residua

int main() {
  try {
    residua::prepare_process(1);
    const residua::Runtime runtime;
    for (std::string verb, path; std::getline(std::cin >> verb >> std::ws, path);) {
      std::cout << residua::answer(verb, path) << '\n' << std::flush;
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

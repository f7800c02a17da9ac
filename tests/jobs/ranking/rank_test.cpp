#include "jobs/ranking/rank.hpp"

#include <ATen/Parallel.h>

#include <cmath>
#include <numbers>

#include "core/stop.hpp"
#include "jobs/ranking/library_arrays.hpp"
#include "jobs/ranking/library_file.hpp"
#include "rank/scores.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr double wave_viscosity = 0.05;

/// Two solutions of Burgers' equation, by Cole-Hopf from phi = b + exp(-nu k^2 t) cos(k x).
/// Shape: [2, 5, 32].
Tensor burgers_waves() {
  constexpr double k = 2 * std::numbers::pi;
  const Tensor b = at::tensor({3.0, 5.0}).view({2, 1, 1});
  const Tensor t = at::linspace(0, 0.2, 5, at::kDouble).view({5, 1});
  const Tensor x = at::arange(32, at::kDouble) / 32;
  const Tensor decay = (-wave_viscosity * k * k * t).exp();
  return 2 * wave_viscosity * k * decay * (k * x).sin() / (b + decay * (k * x).cos());
}

/// Three models whose errors are known: 1%, 3% and 5% of the solution at the last frame.
LibraryArrays wave_library() {
  const Tensor u = burgers_waves();
  const Tensor growth = at::linspace(0, 1, 5, at::kDouble).view({5, 1});
  return {.attributes = Value::Table{{"physics", "burgers"}, {"length", 1}, {"duration", 0.2}},
          .inputs = {{"initial", u.select(1, 0)},
                     {"viscosity", at::scalar_tensor(wave_viscosity, at::kDouble)}},
          .models = {{"a", u * (1 + 0.05 * growth)},
                     {"b", (u * (1 + 0.01 * growth)).to(at::kFloat)},
                     {"c", (u * (1 - 0.03 * growth)).requires_grad_()}}};
}

TEST(Rank, ScoresTensorsWithoutFilesOrRuntime) {
  const Library library = library_of(wave_library());
  const TrueSolutions truth(burgers_waves(), library);
  const int threads = at::get_num_threads();
  const Ranking ranking = rank(library, {.refines = true}, &truth);

  const Tensor sizes = burgers_waves().select(1, -1).square().mean(1, /*keepdim=*/true);
  const Tensor losses = sizes * at::tensor({0.05, 0.01, 0.03}).square();
  EXPECT_LT(relative_error(ranking.datasets.at("scores"), losses), 1e-3);
  EXPECT_LT(relative_error(ranking.datasets.at("truth/loss"), losses), 1e-5);
  EXPECT_TRUE(ranking.datasets.at("scores").equal(rank(library).datasets.at("scores")));
  EXPECT_THAT(ranking.failures, ElementsAre("", ""));
  EXPECT_EQ(ranking.candidate_names[ranking.panel.best], "b");

  EXPECT_EQ(at::get_num_threads(), threads);
  int has_mpi_started = 1;
  MPI_Initialized(&has_mpi_started);
  EXPECT_FALSE(has_mpi_started);
}

TEST(Rank, GivesTheSameBitsFromMemoryAsFromAFile) {
  const Path path = "tests/data/format-1/library.h5";
  const Hdf5Reader file(path);
  const LibraryFile stored(path);
  LibraryArrays arrays{.attributes = stored.settings()};
  for (const std::string& name : file.members("inputs")) {
    arrays.inputs[name] = file.read("inputs/" + name);
  }
  for (const std::string& name : stored.candidate_names()) {
    arrays.models[name] = file.read("candidates/" + name);
  }
  EXPECT_TRUE(
      rank(library_of(arrays)).datasets.at("proxy").equal(rank(stored).datasets.at("proxy")));
}

TEST(Rank, SetsAsideWhatIsNotFinite) {
  LibraryArrays arrays = wave_library();
  arrays.models.at("b")[0] = NAN;
  arrays.inputs.at("initial")[1] = NAN;
  const Ranking ranking = rank(library_of(arrays));
  EXPECT_THAT(read_back(ranking.datasets.at("winner")), ElementsAre(2, no_winner));
  EXPECT_THAT(read_back(ranking.datasets.at("set_aside").flatten()), ElementsAre(0, 1, 0, 0, 0, 0));
  EXPECT_THAT(ranking.failures, ElementsAre("", HasSubstr("/inputs/initial")));
}

TEST(Rank, StopsWhenProgressThrows) {
  const Progress stop = [](double /*share*/, std::string_view /*remark*/) { throw Stopped(); };
  EXPECT_THROW(rank(library_of(wave_library()), {}, nullptr, stop), Stopped);
}

TEST(Rank, RefusesBadArrays) {
  const auto refusal = [](const std::function<void(LibraryArrays&)>& change) {
    LibraryArrays arrays = wave_library();
    change(arrays);
    return input_error([&] { rank(library_of(arrays)); });
  };
  EXPECT_THAT(refusal([](auto& arrays) { arrays.attributes["task_point"] = 64; }),
              HasSubstr("did you mean `task_points`"));
  EXPECT_THAT(refusal([](auto& arrays) { arrays.inputs.erase("initial"); }),
              HasSubstr("/inputs/initial: is missing"));
  EXPECT_THAT(refusal([](auto& arrays) { arrays.models["d"] = at::zeros({2, 5, 16}); }),
              HasSubstr("/candidates/d: shape is [2, 5, 16]"));
  EXPECT_THAT(refusal([](auto& arrays) { arrays.inputs.at("viscosity").neg_(); }),
              HasSubstr("the viscosity is -0.05"));
  EXPECT_THAT(refusal([](auto& arrays) { arrays.models.clear(); }), HasSubstr("holds no model"));
}

}  // namespace
}  // namespace residua

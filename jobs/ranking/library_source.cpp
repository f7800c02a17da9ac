#include "jobs/ranking/library_source.hpp"

#include <array>

#include "jobs/ranking/operator_source.hpp"
#include "jobs/ranking/rollouts/rollout_source.hpp"

namespace residua {
namespace {

LibrarySources trained_operators(const Settings& cell, const std::vector<int64_t>& seeds) {
  const auto benchmark = std::make_shared<const Benchmark>(cell);
  LibrarySources sources;
  for (const int64_t seed : seeds) sources.push_back(operator_source(benchmark, seed));
  return sources;
}

struct SourceKind {
  std::string_view name;  ///< Its physics.
  LibrarySources (*read)(const Settings&, const std::vector<int64_t>&);
};

constexpr std::array source_kinds = {
    SourceKind{"burgers", trained_operators},
    SourceKind{"reaction_diffusion", trained_operators},
    SourceKind{"sine_gordon", trained_operators},
    SourceKind{"two_field", read_rollout_sources},
    SourceKind{"compressible", read_rollout_sources},
};

}  // namespace

std::vector<std::string> trainable_physics() { return names_of(source_kinds); }

LibrarySources read_sources(const Settings& cell, const std::vector<int64_t>& seeds) {
  return choose_row(cell, "physics", "burgers", source_kinds).read(cell, seeds);
}

}  // namespace residua

#include "operators/generator.hpp"

#include "operators/burgers_cases.hpp"
#include "operators/reaction_diffusion_cases.hpp"
#include "operators/sine_gordon_cases.hpp"

namespace residua {
namespace {

struct GeneratorKind {
  std::string_view name;
  std::unique_ptr<CaseGenerator> (*read)(const Settings&);
};

// A new CaseGenerator has a row here, and one in jobs/ranking/library_source.cpp.
constexpr std::array generators = {
    GeneratorKind{"burgers", read_burgers_cases},
    GeneratorKind{"reaction_diffusion", read_reaction_diffusion_cases},
    GeneratorKind{"sine_gordon", read_sine_gordon_cases}};

}  // namespace

std::unique_ptr<CaseGenerator> read_generator(const Settings& study) {
  const GeneratorKind kind = choose_row(study, "physics", "burgers", generators);
  return kind.read(study.table(kind.name));
}

}  // namespace residua

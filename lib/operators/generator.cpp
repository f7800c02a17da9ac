#include "operators/generator.hpp"

#include "operators/burgers_cases.hpp"

namespace residua {
namespace {

struct GeneratorKind {
  std::string_view name;
  std::unique_ptr<CaseGenerator> (*read)(const Settings&);
};

constexpr std::array generators = {GeneratorKind{"burgers", read_burgers_cases}};

}  // namespace

std::unique_ptr<CaseGenerator> read_generator(const Settings& study) {
  const GeneratorKind kind = choose_row(study, "physics", "burgers", generators);
  return kind.read(study.table(kind.name));
}

}  // namespace residua

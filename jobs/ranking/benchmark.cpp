#include "jobs/ranking/benchmark.hpp"

#include <c10/util/accumulate.h>

#include <algorithm>

#include "jobs/ranking/library_source.hpp"

namespace residua {
namespace {

constexpr Range case_count_range{.min = 1, .max = 1e6};

std::unique_ptr<PhysicsFamily> family_of(const CaseGenerator& generator) {
  const Settings attributes(generator.attributes());
  return physics_kind(attributes).make(attributes, generator.prediction_shape());
}

}  // namespace

Benchmark::Benchmark(const Settings& study)
    : generator(read_generator(study)),
      family(family_of(*generator)),
      network(read_operator(study.table("operator"), generator->signature())),
      recipe(study.table("train")),
      runs(study.table("train").integer("runs", 4, {.min = 1, .max = 1000})),
      input_seed(study.table("inputs").integer("seed", 0, non_negative)),
      training_count(study.table("inputs").integer("training", 2048, case_count_range)),
      validation_count(study.table("inputs").integer("validation", 256, case_count_range)),
      per_stratum(study.table("inputs").integer("per_stratum", 80, case_count_range)),
      checked_count(study.table("reference").integer("checked", 0, {.min = 0, .max = 1e6})),
      reference(study.table("reference"), generator->attributes(), generator->prediction_shape()),
      refinements(reference.refinements()) {
  const Value resolved = study.resolved();
  const std::string physics = resolved.at("physics").as<std::string>();
  case_settings = Value::Table{{"physics", physics}, {physics, resolved.at(physics)}};
  case_settings.set("inputs.seed", input_seed);
  run_settings =
      Value::Table{{"operator", resolved.at("operator")}, {"train", resolved.at("train")}};
  run_settings.erase("train.runs");  // More runs leave the earlier ones as they are.

  for (int64_t index = 0; index < case_count(); ++index) {
    try {
      family->pose(evaluation_case(index));
    } catch (const InputError& error) {
      const Fault& fault = error.fault();
      throw study.error(physics, fault.place + ": " + fault.cause, fault.remedy);
    }
  }
}

CaseSet Benchmark::evaluation() const {
  return {
      .split = "evaluation", .strata = {strata.begin(), strata.end()}, .per_stratum = per_stratum};
}

CaseInputs Benchmark::draw(const CaseSet& cases, int64_t index) const {
  const CaseSequence sequence{
      .seed = input_seed, .split = cases.split, .stratum = cases.stratum_of(index)};
  return sequence.draw(*generator, index % cases.per_stratum);
}

double Benchmark::seconds_per_solve() const {
  const auto points = static_cast<double>(c10::multiply_integers(family->task_shape()));
  return std::max(typical_solve_seconds, 2e-6 * points);
}

std::string Benchmark::candidate_name(int64_t run, int64_t epoch) const {
  return std::format("{}_run{}_epoch{}", describe(run_settings.at("operator.kind")), run, epoch);
}

}  // namespace residua

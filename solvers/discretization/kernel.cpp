#include "solvers/discretization/kernel.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "equation/coordinate_function.hpp"
#include "equation/instructions.hpp"
#include "nets/instruction_set.hpp"

namespace residua {
namespace {

/// So many points at a time keep the registers in the first cache.
constexpr int64_t block_points = 128;
/// Parameters are compiled as the coordinates from this one on.
constexpr int first_parameter = 1 << 16;

/// What a register depends on, besides the parameters. The last is both of the others, or an input.
enum Dependence { on_nothing = 0, on_time = 1, on_place = 2, on_all = 3 };

struct KernelStep {
  Operation operation = Operation::constant;
  Elementary function = Elementary::exp;
  double number = 0;
  std::array<std::size_t, 4> operands{};
  std::size_t result = 0;
  std::shared_ptr<const Instruction> look_up{};
};

[[gnu::noinline]] void run_look_up(const KernelStep& step, double* const* registers,
                                   int64_t count) {
  const auto tensor_of = [&](std::size_t r) {
    return at::from_blob(registers[r], {count}, at::kDouble);
  };
  const Instruction& written = *step.look_up;
  std::vector<Tensor> coordinates(written.operands.size());
  std::ranges::transform(written.operands, coordinates.begin(), tensor_of);
  tensor_of(step.result).copy_(written.source->values_on(coordinates, written.orders));
}

struct KernelLoops {
  std::span<const KernelStep> steps;
  double* const* registers;
  int64_t count;

  template <int /*bytes*/>
  void run() const {
    for (const KernelStep& step : steps) apply(step);
  }

  void apply(const KernelStep& step) const {
    const double* a = registers[step.operands[0]];
    const double* b = registers[step.operands[1]];
    const double* p = registers[step.operands[2]];
    const double* q = registers[step.operands[3]];
    const double c = step.number;
    const auto fill = [out = registers[step.result], n = count](const auto& value) {
#pragma omp simd
      for (int64_t i = 0; i < n; ++i) out[i] = value(i);
    };
    switch (step.operation) {
      case Operation::constant:
      case Operation::coordinate:
        return fill([=](int64_t /*i*/) { return c; });
      case Operation::scale:
        return fill([=](int64_t i) { return a[i] * c; });
      case Operation::shift:
        return fill([=](int64_t i) { return a[i] + c; });
      case Operation::add:
        return fill([=](int64_t i) { return a[i] + c * b[i]; });
      case Operation::multiply:
        return fill([=](int64_t i) { return a[i] * b[i]; });
      case Operation::reciprocal:
        return fill([=](int64_t i) { return 1 / a[i]; });
      case Operation::raise:
        if (c == 0.5) return fill([=](int64_t i) { return std::sqrt(a[i]); });
        if (c == -0.5) return fill([=](int64_t i) { return 1 / std::sqrt(a[i]); });
        return fill([=](int64_t i) { return std::pow(a[i], c); });
      case Operation::power:
        return fill([=](int64_t i) { return std::pow(a[i], b[i]); });
      case Operation::select:
        return fill([=](int64_t i) {
          const double if_less = p[i];
          const double otherwise = q[i];
          return a[i] < b[i] ? if_less : otherwise;
        });
      case Operation::atan2:
        return fill([=](int64_t i) { return std::atan2(a[i] + 0.0, b[i] + 0.0); });
      case Operation::quotient:
        return fill([=](int64_t i) { return std::floor(a[i] / b[i]); });
      case Operation::look_up:
        return run_look_up(step, registers, count);
      case Operation::call:
        return fill([=, f = step.function](int64_t i) { return value_of(f, a[i]); });
    }
  }
};

}  // namespace

struct Kernel::Plan {
  std::size_t inputs = 0;
  std::vector<std::string> parameters{};
  std::vector<int> dependences{};                          ///< By register.
  std::array<std::vector<KernelStep>, 4> steps{};          ///< By dependence.
  std::vector<std::pair<std::size_t, int>> coordinates{};  ///< Registers, and their axes.
  std::vector<std::size_t> outputs{};
  /// By register, the last that is computed from it in a call, if any is.
  std::vector<std::size_t> last_readers{};
  /// The registers that are kept for all points, and those that are spread over a block.
  std::vector<std::size_t> fixed{};
  std::array<std::vector<std::size_t>, 2> spread{};
  std::vector<std::size_t> blocks{};  ///< By register.
  std::size_t block_count = 0;

  void add(const Instruction& step, bool has_time) {
    const std::size_t result = dependences.size();
    int dependence = on_nothing;
    for (const std::size_t operand : step.operands) dependence |= dependences[operand];
    if (step.operation == Operation::coordinate) {
      const auto axis = static_cast<int>(step.number);
      if (axis < first_parameter) dependence = has_time && axis == 0 ? on_time : on_place;
      coordinates.emplace_back(result, axis);
    } else {
      KernelStep& added = steps.at(dependence).emplace_back(step.operation, step.function);
      added.number = step.number;
      added.result = result;
      if (step.operation == Operation::look_up) {
        added.look_up = std::make_shared<const Instruction>(step);
      } else {
        std::ranges::copy(step.operands, added.operands.begin());
      }
    }
    dependences.push_back(dependence);
    last_readers.push_back(0);
    for (const std::size_t operand : step.operands) {
      if (dependence == on_all || dependences[operand] < on_place) last_readers[operand] = result;
    }
  }

  /// A block serves again once its last reader has run.
  void allot_blocks(const Instructions& written) {
    for (const std::size_t output : outputs) last_readers[output] = dependences.size();
    blocks.resize(dependences.size());
    std::vector<std::size_t> spare;
    for (std::size_t r = inputs; r < dependences.size(); ++r) {
      const Instruction& step = written.steps[r - inputs];
      const bool is_read = last_readers[r] > 0;
      if (dependences[r] < on_place && is_read) spread.at(dependences[r]).push_back(r);
      if (dependences[r] == on_place && (is_read || step.operation == Operation::coordinate)) {
        fixed.push_back(r);
      } else if (dependences[r] == on_all && !spare.empty()) {
        blocks[r] = spare.back();
        spare.pop_back();
      } else {
        blocks[r] = block_count++;
      }
      for (const std::size_t operand : step.operands) {
        const bool is_spent =
            operand >= inputs && dependences[operand] == on_all && last_readers[operand] == r;
        if (is_spent && std::ranges::count(spare, blocks[operand]) == 0) {
          spare.push_back(blocks[operand]);
        }
      }
    }
  }
};

Kernel::Kernel(const std::vector<Expression>& outputs, const std::vector<Derivative>& inputs,
               bool has_time) {
  Plan plan{.inputs = inputs.size(),
            .dependences = std::vector<int>(inputs.size(), on_all),
            .last_readers = std::vector<std::size_t>(inputs.size())};
  std::map<std::string, Expression> as_coordinates;
  std::vector<Expression> open;
  for (const Expression& output : outputs) {
    for (const std::string& name : output.parameters()) {
      if (as_coordinates.contains(name)) continue;
      as_coordinates[name] = Expression::coordinate(first_parameter + plan.parameters.size());
      plan.parameters.push_back(name);
    }
    open.push_back(output.substituted({}, as_coordinates));
  }
  const Instructions written = instructions_for(open, inputs, {});
  for (const Instruction& step : written.steps) plan.add(step, has_time);
  plan.outputs = written.outputs;
  plan.allot_blocks(written);
  plan_ = std::make_shared<const Plan>(std::move(plan));
}

bool Kernel::reads_input(std::size_t k) const { return plan_->last_readers[k] > 0; }

bool Kernel::varies() const {
  return std::ranges::any_of(plan_->outputs,
                             [&](std::size_t r) { return (plan_->dependences[r] & on_time) != 0; });
}

void Kernel::run(int dependence, int64_t count) {
  const std::vector<KernelStep>& steps = plan_->steps.at(dependence);
  if (!steps.empty())
    run_with(best_instruction_set(), KernelLoops{steps, registers_.data(), count});
  if (dependence >= on_place) return;
  for (const std::size_t r : plan_->spread.at(dependence)) {
    std::fill_n(registers_[r], std::min(points_, block_points), *registers_[r]);
  }
}

void Kernel::bind(const Parameters& parameters, int64_t points, const Coordinates& coordinates) {
  const Plan& plan = *plan_;
  const int64_t width = std::min(points, block_points);
  points_ = points;
  blocks_.resize(plan.block_count * width);
  fixed_.resize(plan.fixed.size() * points);
  registers_.resize(plan.dependences.size());
  for (std::size_t r = 0; r < registers_.size(); ++r) {
    registers_[r] = blocks_.data() + plan.blocks[r] * width;
  }
  for (int64_t k = 0; const std::size_t r : plan.fixed) registers_[r] = &fixed_[points * k++];
  for (const auto& [r, axis] : plan.coordinates) {
    if (plan.dependences[r] == on_place) coordinates(axis, registers_[r]);
    if (axis < first_parameter) continue;
    *registers_[r] = parameters.at(plan.parameters[axis - first_parameter]);
  }
  run(on_nothing, 1);
  for (int64_t first = 0; first < points; first += block_points) {
    for (int64_t k = 0; const std::size_t r : plan.fixed) {
      registers_[r] = &fixed_[points * k++ + first];
    }
    run(on_place, std::min(block_points, points - first));
  }
}

void Kernel::operator()(double t, std::span<const double* const> inputs, double* outputs) {
  const Plan& plan = *plan_;
  for (const auto& [r, axis] : plan.coordinates) {
    if (plan.dependences[r] == on_time) *registers_[r] = t;
  }
  run(on_time, 1);
  for (int64_t first = 0; first < points_; first += block_points) {
    const int64_t count = std::min(block_points, points_ - first);
    for (std::size_t r = 0; r < plan.inputs; ++r) {
      registers_[r] = const_cast<double*>(inputs[r]) + first;  // No step writes to an input.
    }
    for (int64_t k = 0; const std::size_t r : plan.fixed) {
      registers_[r] = &fixed_[points_ * k++ + first];
    }
    run(on_all, count);
    for (int64_t k = 0; const std::size_t r : plan.outputs) {
      std::copy_n(registers_[r], count, outputs + points_ * k++ + first);
    }
  }
}

}  // namespace residua

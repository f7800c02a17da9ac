#include "apps/integral_report.hpp"

#include <algorithm>
#include <format>

#include "apps/progress_display.hpp"

namespace residua {
namespace {

/// A row for each entry of an integral's values. Shape: [entries, coordinates].
Tensor frames_of(const IntegralValues& found) { return grid_points(values_of(found.coordinates)); }

}  // namespace

IntegralReport::IntegralReport(const ContinuousSolution& solution, std::vector<Integral> integrals,
                               const Slices& slices)
    : integrals_(std::move(integrals)) {
  ProgressDisplay display("integrate");
  for (const Integral& integral : integrals_) {
    found_.push_back(integrate(solution, integral, slices, display.sink()));
    if (found_.back().has_converged) continue;
    display.note(
        std::format("warning: the quadrature of `{}` has not converged, and may be off by {:.0e}; "
                    "its integrand "
                    "may be singular or jump",
                    integral.name, std::ranges::max(found_.back().errors)));
  }
}

std::string IntegralReport::text() const {
  if (found_.empty()) return "";
  const std::vector<std::string> axes = names_of(found_.front().coordinates);
  std::string text;
  for (std::size_t k = 0; k < found_.size(); ++k) {
    const std::string value = axes.empty() ? std::format(" = {:.10g}", found_[k].values[0]) : ":";
    text += std::format("{}{} over {}, with a quadrature error of {:.0e}\n", integrals_[k].name,
                        value, integrals_[k].place, std::ranges::max(found_[k].errors));
  }
  if (axes.empty()) return text;
  for (const std::string& axis : axes) text += std::format(" {:>11}", axis);
  for (const Integral& integral : integrals_) text += std::format(" {:>17}", integral.name);
  const Tensor frames = frames_of(found_.front());
  for (int64_t row = 0; row < frames.size(0); ++row) {
    text += '\n';
    for (const double x : read_back(frames[row])) text += std::format(" {:11.6g}", x);
    for (const IntegralValues& each : found_) text += std::format(" {:17.10g}", each.values[row]);
  }
  return text + '\n';
}

void IntegralReport::add_to(Value& json) const {
  if (found_.empty()) return;
  const std::vector<NamedTensor>& axes = found_.front().coordinates;
  const auto listed = [&](const std::vector<double>& values) {
    return axes.empty() ? Value(values.front()) : Value::array_of(values);
  };
  for (std::size_t k = 0; k < found_.size(); ++k) {
    json["integrals"][integrals_[k].name] = listed(found_[k].values);
    json["quadrature_errors"][integrals_[k].name] = listed(found_[k].errors);
  }
  json["integrals_at"] = Value::Table{};
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    json["integrals_at"][axes[a].name] = listed(read_back(frames_of(found_.front()).select(1, a)));
  }
}

}  // namespace residua

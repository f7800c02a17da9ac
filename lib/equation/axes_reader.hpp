#pragma once
// The parts of `read_problem` that concern axes, orders of derivatives and the grid.

#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "equation/scope.hpp"

namespace residua {

/// An axis with the two bounds under `key`.
Axis read_interval(const Settings& table, const std::string& key, Scope& scope);

/// The letters of [domain], in the order of `Problem::axes`.
std::vector<std::string> read_axis_names(const Settings& root);

/// The parameters that have a range, by name, with their bounds still unread.
std::vector<Axis> declared_ranges(const Settings& parameters, std::size_t domain_axes);

/// One of those, with its bounds.
Axis read_range(const Settings& parameters, const std::string& name, Scope& scope);

/// The axes of [domain], and then the scope's ranges.
std::vector<Axis> read_axes(const Settings& domain, const std::vector<std::string>& names,
                            Scope& scope);

/// An expression that a network must be able to evaluate. Throws if its order is too high.
Expression within_orders(Expression expression, const Settings& table, const std::string& key,
                         const Scope& scope);

/// `reference.grid`.
std::vector<int64_t> read_grid(const Settings& reference, const Problem& problem);

}  // namespace residua

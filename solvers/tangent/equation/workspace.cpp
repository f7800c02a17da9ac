#include "solvers/tangent/equation/workspace.hpp"

#include <algorithm>

namespace residua {

differences::MultigridSystem& GridWorkspace::system(
    const std::shared_ptr<const DifferenceForm>& form, const BoxGrid& grid) {
  for (const KeptSystem& kept : systems_) {
    if (kept.form == form && kept.system->rules().grid() == grid) return *kept.system;
  }
  // One that differs only in its places or its form is another case's, and as large.
  std::erase_if(systems_, [&](const KeptSystem& kept) {
    const int64_t size = kept.system->rules().grid().size();
    return 3 * std::max(size, grid.size()) < 4 * std::min(size, grid.size());
  });
  return *systems_
              .emplace_back(form,
                            std::make_unique<differences::MultigridSystem>(form->compiled, grid))
              .system;
}

const GridMap& GridWorkspace::map(const BoxGrid& from, const BoxGrid& to,
                                  std::optional<MultiIndex> orders) {
  for (const KeptMap& kept : maps_) {
    if (kept.orders == orders && kept.from == from && kept.to == to) return kept.map;
  }
  if (maps_.size() == 128) maps_.pop_front();
  return maps_
      .emplace_back(
          from, to, orders,
          orders ? GridMap::interpolating(from, to, 6, *orders) : GridMap::averaging(from, to))
      .map;
}

Tensor GridWorkspace::interpolate(const Tensor& values, const BoxGrid& from, const BoxGrid& to,
                                  std::span<const int> orders) {
  MultiIndex all{};
  std::ranges::copy(orders, all.begin());
  return from == to && total_order(all) == 0 ? values.contiguous() : map(from, to, all)(values);
}

Tensor GridWorkspace::average(const Tensor& values, const BoxGrid& from, const BoxGrid& to) {
  return map(from, to, std::nullopt)(values);
}

}  // namespace residua

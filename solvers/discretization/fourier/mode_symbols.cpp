// A hidden constraint C w = 0 is replaced by its derivative, C (L w + G p + r_w) = 0. With H the
// rows of C that are hidden, and C' the others, every constraint then reads
//
//     (D + H G) p = -(C' + H L) w - (H r_w + r_p).

#include "solvers/discretization/fourier/mode_symbols.hpp"

#include "solvers/discretization/system.hpp"

namespace residua {
namespace {

/// Makes matrices of couplings.
class Assembly {
 public:
  Assembly(const PeriodicForm& form, const Band& band, const Tensor& numbers)
      : form_(form), band_(band), coefficients_(form.coefficients(numbers)) {
    std::vector<int64_t> by_case(band.size() + 1, 1);
    by_case.front() = -1;
    for (Tensor& values : coefficients_) {
      // What is common to all cases is computed once.
      const bool is_common = values.equal(values[0].expand_as(values));
      values = is_common ? values[0] : values.reshape(by_case);
    }
  }

  ModeMatrix operator()(const std::vector<PeriodicForm::Coupling>& couplings) const {
    const auto rows = static_cast<int>(form_.unknowns().size());
    int columns = &couplings == &form_.linear() ? rows : 0;
    for (const auto& coupling : couplings) columns = std::max(columns, coupling.column + 1);
    ModeMatrix matrix(rows, columns);
    for (const auto& [row, column, coefficient, orders] : couplings) {
      matrix.add(row, column,
                 coefficients_[coefficient] * derivative_symbol(band_, form_.box(), orders));
    }
    return matrix;
  }

 private:
  const PeriodicForm& form_;
  const Band& band_;
  std::vector<Tensor> coefficients_;
};

struct ConstraintBlocks {
  ModeMatrix l, g, hidden, shown, on_p;  // L, G, H, C' and D + H G.

  ConstraintBlocks(const PeriodicForm& form, const ModeMatrix& all) {
    const int m = form.components();
    const int q = form.constraints();
    l = all.block(0, m, 0, m);
    g = all.block(0, m, m, q);
    hidden = shown = ModeMatrix(q, m);
    for (int i = 0; i < q; ++i) {
      for (int j = 0; j < m; ++j) (form.is_hidden(i) ? hidden : shown).add(i, j, all(m + i, j));
    }
    on_p = all.block(m, q, m, q) + hidden * g;
  }
};

}  // namespace

ModeSymbols::ModeSymbols(const PeriodicForm& form, const Band& band, const Tensor& numbers,
                         const std::optional<Band>& interacting) {
  const int m = form.components();
  const int q = form.constraints();
  const int n = m + q;
  const Assembly assemble(form, band, numbers);
  const auto [l, g, hidden, shown, on_p] = ConstraintBlocks(form, assemble(form.linear()));

  // p = from_w w + from_r r
  const ModeMatrix solve = -1 * pseudo_inverse(on_p, band);
  const ModeMatrix from_w = solve * (shown + hidden * l);
  const ModeMatrix from_r = (solve * hidden).placed(0, q, 0, n) + solve.placed(0, q, m, n);
  linear = l + g * from_w;
  unknowns = ModeMatrix::identity(n) + from_w.placed(m, n, 0, n);
  projection = ModeMatrix::identity(m) + g * solve * hidden;
  const ModeMatrix into_rates = ModeMatrix::identity(m).placed(0, m, 0, n) + g * from_r;
  const auto part_of = [&](const ModeMatrix& r) {
    return Part{.to_rates = into_rates * r, .to_offsets = from_r * r};
  };
  steady = part_of(assemble(form.steady_couplings()));

  const Tensor mask = interacting ? share_of_band(band, *interacting) <= 1 : Tensor();
  const auto masked = [&](const Tensor& entry) { return mask.defined() ? entry * mask : entry; };
  for (const PeriodicForm::Stage& stage : form.stages()) {
    const std::vector<Derivative>& named = stage.outputs.program.derivatives();
    ModeMatrix derivatives(static_cast<int>(named.size()), n);
    for (int row = 0; const Derivative& d : named) {
      derivatives.add(row++, form.unknown_of(d), derivative_symbol(band, form.box(), d.orders));
    }
    stages.push_back(part_of(assemble(stage.couplings).mapped(masked)));
    stages.back().arguments = derivatives.mapped(masked) * unknowns;
  }
}

Tensor growth_rates(const PeriodicForm& form, const Band& band, const Tensor& numbers) {
  const ModeMatrix all = Assembly(form, band, numbers)(form.linear());
  Tensor largest;
  for (int c = 0; c < form.components(); ++c) {
    const Tensor rate = all(c, c).defined() ? at::real(all(c, c)) : at::zeros({}, at::kDouble);
    largest = largest.defined() ? largest.maximum(rate) : rate;
  }
  return largest;
}

void require_determined(const PeriodicForm& form, const Tensor& numbers) {
  if (form.constraints() == 0) return;
  const Band band(form.box().lines.size(), form.axes() > 1 ? 3 : 0);
  const ModeMatrix all = Assembly(form, band, numbers.slice(0, 0, 1))(form.linear());
  const ModeMatrix on_p = ConstraintBlocks(form, all).on_p;
  const Tensor product = (pseudo_inverse(on_p, band) * on_p).dense(band);
  const Tensor misses = (product - at::eye(form.constraints(), at::kDouble)).abs().amax({-2, -1});
  if ((misses < 1e-6).sum().item<double>() > 0.5 * static_cast<double>(misses.numel())) return;
  throw NotCovered("the constraints do not determine the fields without a time derivative");
}

}  // namespace residua

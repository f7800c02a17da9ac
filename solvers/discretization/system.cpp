#include "solvers/discretization/system.hpp"

#include <algorithm>
#include <numeric>

namespace residua {

Tensor DiscreteSystem::from_points(const Tensor& values) {
  return values.clone(at::MemoryFormat::Contiguous).view({rows_.size()});
}

Tensor DiscreteSystem::algebraic_rows() const {
  return at::zeros({rows_.end() - rows_.first()}, at::kDouble);
}

SemilinearSystem::SemilinearSystem(int64_t size, Tensor weights)
    : DiscreteSystem(Partition(size), std::move(weights)),
      product_([this](ConstValues z, Values out) {
        tangent(z, out);
        complete(shift_, z, out);
      }) {}

void SemilinearSystem::set_linear_blocks(const Tensor& blocks) {
  const Tensor diagonal = blocks.diagonal(0, 1, 2);
  const bool is_diagonal = blocks.equal(at::diag_embed(diagonal));
  linear_blocks_ = (is_diagonal ? diagonal.reshape({-1, 1, 1}) : blocks).contiguous();
}

void SemilinearSystem::complete(double a, ConstValues x, Values y) const {
  for (std::size_t p = 0; p < y.size(); ++p) y[p] = a * x[p] - y[p];
  if (!linear_blocks_.defined()) return;
  std::vector<double> product(x.begin(), x.end());
  multiply_blocks(linear_blocks_, product);
  for (std::size_t p = 0; p < y.size(); ++p) y[p] -= product[p];
}

Tensor SemilinearSystem::residual(const Instant& at) {
  const PetscUnlock unlock;
  Tensor f = at::empty_like(at.w);
  rest(at.t, span_of(at.w), span_of(f));
  complete(0, span_of(at.w), span_of(f));
  return at.rate.defined() ? f.add_(at.rate) : f;
}

void SemilinearSystem::linearise(const Instant& at, double shift, Mat /*matrix*/) {
  shift_ = shift;
  residual(at);
}

void SemilinearSystem::choose_solver(KSP krylov, Mat /*matrix*/) {
  check(KSPSetType(krylov, KSPGMRES));
  check(KSPGMRESSetRestart(krylov, most_iterations));
  check(
      KSPOrthogonalizationSetCGSRefinementType(krylov, KSP_ORTHOGONALIZATION_CGS_REFINE_IFNEEDED));
  check(KSPSetPCSide(krylov, PC_RIGHT));
  check(KSPSetTolerances(krylov, relative_tolerance, absolute_tolerance, PETSC_CURRENT,
                         most_iterations));
}

void multiply_blocks(const Tensor& blocks, Values v) {
  const int64_t width = blocks.size(1);
  const int64_t size = blocks.size(0) * width;
  std::vector<double> block(width > 1 ? width : 0);
  for (double* state = v.data(); state != v.data() + v.size(); state += size) {
    const double* entry = blocks.const_data_ptr<double>();
    if (width == 1) {
#pragma omp simd
      for (int64_t p = 0; p < size; ++p) state[p] *= entry[p];
      continue;
    }
    for (int64_t p = 0; p < size; ++p, entry += width) {
      if (p % width == 0) std::copy_n(state + p, width, block.begin());
      state[p] = std::inner_product(block.begin(), block.end(), entry, 0.0);
    }
  }
}

}  // namespace residua

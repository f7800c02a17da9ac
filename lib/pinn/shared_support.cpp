#include "pinn/shared_support.hpp"

#include "methods/dense_algebra.hpp"

namespace residua {
namespace {

/// Which of m rows a member has.
struct RowOwnership {
  Team team;
  int64_t m;
  Tensor places;

  /// Shapes: [own rows, ...] -> [m, ...].
  Tensor joined(const Tensor& own) const {
    std::vector<int64_t> shape = own.sizes().vec();
    shape.front() = m;
    const Tensor all = at::zeros(shape, own.options()).index_copy_(0, places, own);
    team.sum(all);
    return all;
  }
};

/// C stacks the members' C_r, so C'q = sum_r C_r'q_r and C'C = sum_r C_r'C_r.
class SharedLinearisation final : public Linearisation {
 public:
  SharedLinearisation(RowOwnership rows, std::unique_ptr<Linearisation> own, int64_t parameters)
      : rows_(std::move(rows)),
        own_(std::move(own)),
        parameters_(parameters),
        residual_(rows_.joined(own_->residual())) {}

  Tensor residual() const override { return residual_; }
  Tensor apply(const Tensor& v) const override { return rows_.joined(own_->apply(v)); }

  Tensor apply_transposed(const Tensor& q) const override {
    const Tensor product = own_->apply_transposed(q.index_select(0, rows_.places));
    rows_.team.sum(product);
    return product;
  }

  Tensor columns(const Tensor& chosen) const override {
    return rows_.joined(own_->columns(chosen));
  }

  std::optional<Tensor> normal_matrix_if_smaller() const override {
    if (parameters_ >= rows_.m) return std::nullopt;
    Tensor normal = lower_gram(own_->columns(at::arange(parameters_)).t());
    rows_.team.sum_lower(normal);
    return normal;
  }

 private:
  RowOwnership rows_;
  std::unique_ptr<Linearisation> own_;
  int64_t parameters_;
  Tensor residual_;
};

class SharedSupport final : public Support {
 public:
  SharedSupport(RowOwnership rows, std::unique_ptr<Support> whole, std::unique_ptr<Support> own)
      : rows_(std::move(rows)), whole_(std::move(whole)), own_(std::move(own)) {}

  Tensor residual(const Tensor& theta) const override {
    return rows_.joined(own_->residual(theta));
  }

  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    return std::make_unique<SharedLinearisation>(rows_, own_->linearise(theta), theta.size(0));
  }

  std::unique_ptr<Linearisation> linearise_precisely(const Tensor& theta) const override {
    // C C' pairs every two rows, so each member forms all, and the team divides that product.
    if (theta.size(0) >= rows_.m) return whole_->linearise_precisely(theta);
    return std::make_unique<SharedLinearisation>(rows_, own_->linearise_precisely(theta),
                                                 theta.size(0));
  }

  std::vector<int64_t> family_rows() const override { return whole_->family_rows(); }

 private:
  RowOwnership rows_;
  std::unique_ptr<Support> whole_;
  std::unique_ptr<Support> own_;
};

}  // namespace

std::unique_ptr<Support> shared_support(const Team& team, std::unique_ptr<Support> whole, int64_t m,
                                        std::unique_ptr<Support> own, Tensor places) {
  return std::make_unique<SharedSupport>(
      RowOwnership{.team = team, .m = m, .places = std::move(places)}, std::move(whole),
      std::move(own));
}

}  // namespace residua

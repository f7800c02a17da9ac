// Vyas et al., "SOAP: Improving and Stabilizing Shampoo using Adam": Adam in the eigenbases of each
// weight matrix's gradient covariances. Vectors, and sides above 10,000, are not rotated.

#include <array>
#include <cmath>
#include <map>

#include "core/graph.hpp"
#include "optim/moments.hpp"
#include "optim/optimizer.hpp"

namespace residua {
namespace {

constexpr int64_t largest_rotated_side = 10000;

/// The rows (axis 0: L, EL) or the columns (axis 1: R, ER) of one weight matrix.
struct Side {
  Slot slot;
  int64_t axis;
  Tensor covariance;
  /// Eigenvectors as columns. Replaced, never changed in place, since proposals keep the old ones.
  Tensor basis;

  std::string name() const { return slot.name + (axis == 0 ? "/left" : "/right"); }

  /// G G' or G'G.
  Tensor gram(const Tensor& gradient) const {
    const Tensor g = slot.of(gradient);
    return axis == 0 ? g.mm(g.t()) : g.t().mm(g);
  }
};

/// EL' X ER for each matrix X in a vector. Shapes: [P] -> [P].
Tensor rotate(const std::vector<Side>& sides, const Tensor& vector) {
  Tensor result = vector.clone();
  for (const Side& side : sides) {
    const Tensor x = side.slot.of(result);
    x.copy_(side.axis == 0 ? side.basis.t().mm(x) : x.mm(side.basis));
  }
  return result;
}

/// EL X ER', in place.
Tensor rotate_back(const std::vector<Side>& sides, Tensor vector) {
  for (const Side& side : sides) {
    const Tensor x = side.slot.of(vector);
    x.copy_(side.axis == 0 ? side.basis.mm(x) : x.mm(side.basis.t()));
  }
  return vector;
}

class Soap final : public Optimizer {
 public:
  Soap(MomentConstants constants, int64_t refresh_period, const OptimizerSite& site)
      : constants_(constants),
        refresh_period_(refresh_period),
        m_(at::zeros({site.layout.size()}, site.options)),
        v_(at::zeros_like(m_)) {
    for (const Slot& slot : site.layout.slots()) {
      if (slot.shape.size() != 2) continue;
      for (const int64_t axis : {0, 1}) {
        const int64_t n = slot.shape[axis];
        if (n == 1 || n > largest_rotated_side) continue;
        by_size_[n].push_back(sides_.size());
        sides_.push_back({slot, axis, at::zeros({n, n}, site.options), at::eye(n, site.options)});
      }
    }
  }

  Proposal propose(const Tensor& gradient, double rate) override {
    const auto [b1, b2, eps] = constants_;
    const int64_t k = calls_++;
    if (k == 0) {
      accumulate_covariances(gradient);
      find_bases();
      return {.step = at::zeros_like(m_), .direction = at::zeros_like(m_)};
    }

    // m <- b1 m + (1 - b1) G
    m_ = m_.lerp(gradient, 1 - b1);
    const Replayed::Tensors results =
        update_graph_(with_bases({gradient, m_}), [this](const Replayed::Tensors& given) {
          return update(sides_with(given), given[0], given[1]);
        });
    // s = -h EL [(EL' m ER) / (sqrt(v) + eps)] ER'
    const double h = rate * std::sqrt(1 - std::pow(b2, k)) / (1 - std::pow(b1, k));
    const Tensor& denominator = results[1];
    Proposal proposal{.step = results[0].mul_(-h), .direction = m_};
    if (rate > 0) {
      // The metric copies the bases of this step, from before any refresh.
      proposal.metric = [sides = sides_, scale = h / denominator](const Tensor& v) {
        return rotate_back(sides, rotate(sides, v).mul_(scale));
      };
      proposal.valid = is_valid_denominator(denominator);
    }

    if (k % refresh_period_ == 0 && !sides_.empty()) refresh_bases();
    return proposal;
  }

  State state() const override {
    State state;
    state.put("calls", calls_);
    state.put("m", m_);
    state.put("v", v_);
    for (const Side& side : sides_) {
      state.put(side.name() + "_covariance", side.covariance);
      state.put(side.name() + "_basis", side.basis);
    }
    return state;
  }

  void restore(const State& state) override {
    const auto replace = [&](const std::string& name, Tensor& tensor) {
      tensor = at::empty(tensor.sizes(), tensor.options());
      state.copy_to(name, tensor);
    };
    update_graph_ = refresh_graph_ = {};
    calls_ = state.count("calls");
    replace("m", m_);
    replace("v", v_);
    for (Side& side : sides_) {
      replace(side.name() + "_covariance", side.covariance);
      replace(side.name() + "_basis", side.basis);
    }
  }

 private:
  /// A graph's inputs end with the bases, since a refresh moves them.
  Replayed::Tensors with_bases(Replayed::Tensors inputs) const {
    for (const Side& side : sides_) inputs.push_back(side.basis);
    return inputs;
  }

  std::vector<Side> sides_with(const Replayed::Tensors& inputs) const {
    std::vector<Side> sides = sides_;
    auto basis = inputs.end() - std::ssize(sides);
    for (Side& side : sides) side.basis = *basis++;
    return sides;
  }

  /// Advances v and the covariances. Returns the step over -h, and its denominator.
  Replayed::Tensors update(const std::vector<Side>& sides, const Tensor& gradient,
                           const Tensor& m) {
    // v <- b2 v + (1 - b2) (EL' G ER)^2
    const Tensor rotated = rotate(sides, gradient);
    v_.mul_(constants_.b2).addcmul_(rotated, rotated, 1 - constants_.b2);
    accumulate_covariances(gradient);
    const Tensor denominator = v_.sqrt().add_(constants_.eps);
    return {rotate_back(sides, rotate(sides, m).div_(denominator)), denominator};
  }

  /// L <- b2 L + (1 - b2) G G', and likewise R.
  void accumulate_covariances(const Tensor& gradient) {
    for (Side& side : sides_) side.covariance.lerp_(side.gram(gradient), 1 - constants_.b2);
  }

  /// The eigenvectors of L + 1e-30 I, largest eigenvalue first. This happens once, and is the one
  /// place where LibTorch itself waits for a GPU.
  void find_bases() {
    for (Side& side : sides_) {
      // A non-finite gradient must end as a diverged run, not as a failure of LAPACK.
      Tensor covariance = side.covariance.to(at::kDouble).nan_to_num(0, 0, 0);
      covariance.diagonal().add_(1e-30);
      side.basis = std::get<1>(at::linalg_eigh(covariance)).flip(1).to(m_.dtype()).contiguous();
    }
  }

  /// L EL with its columns in order of their eigenvalues, stacked for each size. The second moment
  /// is permuted with them, never rotated.
  Replayed::Tensors ordered_images(const std::vector<Side>& sides) {
    Replayed::Tensors stacks;
    for (const auto& [size, members] : by_size_) {
      std::vector<Tensor> images;
      for (const std::size_t member : members) {
        const Side& side = sides[member];
        const Tensor image = side.covariance.mm(side.basis);
        const Tensor eigenvalues = (side.basis * image).sum(0);
        const Tensor order = eigenvalues.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true);
        const Tensor v = side.slot.of(v_);
        v.copy_(v.index_select(side.axis, order));
        images.push_back(image.index_select(1, order));
      }
      stacks.push_back(at::stack(images));
    }
    return stacks;
  }

  /// One step of subspace iteration, with one batched QR for the sides of each size.
  void refresh_bases() {
    const Replayed::Tensors stacks = refresh_graph_(
        with_bases({}),
        [this](const Replayed::Tensors& given) { return ordered_images(sides_with(given)); });
    for (auto stack = stacks.begin(); const auto& [size, members] : by_size_) {
      const Tensor bases = std::get<0>(at::linalg_qr(*stack++));
      for (int64_t k = 0; k < std::ssize(members); ++k) {
        // Row-major and apart, as a restored basis is: the layout decides how BLAS rounds.
        sides_[members[k]].basis = bases[k].clone(at::MemoryFormat::Contiguous);
      }
    }
  }

  MomentConstants constants_;
  int64_t refresh_period_;
  int64_t calls_ = 0;
  Tensor m_;
  Tensor v_;  ///< In rotated coordinates.
  std::vector<Side> sides_;
  /// The places of the sides of each size.
  std::map<int64_t, std::vector<std::size_t>> by_size_;
  Replayed update_graph_;
  Replayed refresh_graph_;
};

}  // namespace

OptimizerMaker read_soap(const Settings& constants) {
  const MomentConstants moments = MomentConstants::read(constants);
  const int64_t refresh_period = constants.integer("refresh", 2, {.min = 1});
  return [=](const OptimizerSite& site) {
    return std::make_unique<Soap>(moments, refresh_period, site);
  };
}

}  // namespace residua

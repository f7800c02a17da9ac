#include "pinn/rows.hpp"

#include "methods/gauss_newton_step.hpp"
#include "nets/gram.hpp"
#include "nets/stacked_jacobian.hpp"
#include "pinn/jacobian_columns.hpp"
#include "pinn/shared_support.hpp"

namespace residua {
namespace {

int64_t count_of(const Rows& rows) { return rows.readout->size() * rows.points.size(0); }

int64_t count_of(const std::vector<Rows>& parts) {
  int64_t count = 0;
  for (const Rows& rows : parts) count += count_of(rows);
  return count;
}

class FactoredLinearisation final : public Linearisation {
 public:
  FactoredLinearisation(Tensor residual, StackedJacobian jacobian)
      : residual_(std::move(residual)), jacobian_(std::move(jacobian)) {}

  Tensor residual() const override { return residual_; }
  Tensor apply(const Tensor& v) const override { return jacobian_.apply(v); }
  Tensor apply_transposed(const Tensor& q) const override {
    require_shape(q, residual_.sizes(), "q");
    return jacobian_.apply_transposed(q);
  }
  Tensor columns(const Tensor& chosen) const override { return columns_of(jacobian_, chosen); }
  bool is_recordable() const override { return true; }

  Tensor gram() const override { return gram_matrix(jacobian_.weights(), jacobian_.blocks()); }

  std::optional<Tensor> gram_if_cheaper(const FactoredMetric& metric,
                                        int64_t products) const override {
    if (gram_cost(jacobian_.blocks()) >= products) return std::nullopt;
    return gram_matrix(jacobian_.weights(), jacobian_.blocks(), metric);
  }

 private:
  Tensor residual_;
  StackedJacobian jacobian_;
};

/// b, from each part's values. Shapes: [E, n] each -> [m].
Tensor weighted_rows(const std::vector<Rows>& parts, std::vector<Tensor> values) {
  for (std::size_t k = 0; k < parts.size(); ++k) {
    values[k] = (parts[k].less_handed(values[k]) * parts[k].root_weight).flatten();
  }
  return at::cat(values);
}

std::unique_ptr<Linearisation> factored(const std::vector<Rows>& parts, Weights weights) {
  std::vector<Tensor> values;
  std::vector<FactoredJacobian> blocks;
  for (const Rows& rows : parts) {
    const Readout& readout = *rows.readout;
    const int64_t n = rows.points.size(0);
    const int64_t size = block_points(weights, readout.shape(), n);
    std::vector<Tensor> pieces = rows.points.split(size);
    const std::vector<Tensor> mixes = rows.root_weight.expand({readout.size(), n}).split(size, 1);
    const int64_t before = std::ssize(blocks);
    const int64_t count = std::ssize(pieces);
    blocks.resize(before + readout.size() * count, FactoredJacobian({}, {}));
    for_blocks(count, lanes_for(rows.points), [&](int64_t k, int64_t /*lane*/) {
      const Readout::Trace trace = readout.trace(weights, pieces[k]);
      for (int64_t e = 0; e < readout.size(); ++e) {
        const Tensor alone = at::zeros_like(trace.values);
        alone[e].copy_(mixes[k][e]);
        blocks[before + e * count + k] = readout.jacobian(trace, alone);
      }
      pieces[k] = trace.values;
    });
    values.push_back(at::cat(pieces, 1));
  }
  return std::make_unique<FactoredLinearisation>(
      weighted_rows(parts, std::move(values)),
      StackedJacobian(std::move(weights), std::move(blocks)));
}

/// A block of one part's points. The blocks of all parts are shared between the lanes at once.
struct PointBlock {
  std::size_t part;
  int64_t first;
  int64_t size;
};

/// Calls `work(block)` for every block, and returns its results, [E, size], joined by part.
std::vector<Tensor> by_blocks(const std::vector<Rows>& parts, const Weights& weights,
                              const std::function<Tensor(const PointBlock&)>& work) {
  std::vector<PointBlock> blocks;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const int64_t n = parts[k].points.size(0);
    const int64_t size = block_points(weights, parts[k].readout->shape(), n);
    for (int64_t first = 0; first < n; first += size) {
      blocks.push_back({k, first, std::min(size, n - first)});
    }
  }
  std::vector<Tensor> results(blocks.size());
  for_blocks(std::ssize(blocks), lanes_for(weights.flat()),
             [&](int64_t k, int64_t /*lane*/) { results[k] = work(blocks[k]); });
  std::vector<std::vector<Tensor>> by_part(parts.size());
  for (std::size_t k = 0; k < blocks.size(); ++k) by_part[blocks[k].part].push_back(results[k]);
  std::vector<Tensor> joined;
  joined.reserve(parts.size());
  for (const std::vector<Tensor>& pieces : by_part) {
    joined.push_back(pieces.size() == 1 ? pieces.front() : at::cat(pieces, 1));
  }
  return joined;
}

std::unique_ptr<Linearisation> formed(const std::vector<Rows>& parts, const Weights& weights) {
  std::vector<int64_t> starts{0};
  for (const Rows& rows : parts) starts.push_back(starts.back() + count_of(rows));
  // Columns lie an odd number of cache lines apart, so that they do not compete for one set.
  const int64_t stride = starts.back() / 16 * 16 + 24;
  const Tensor transposed = at::empty({weights.flat().size(0), stride}, weights.flat().options())
                                .narrow(1, 0, starts.back());
  std::vector<Tensor> values = by_blocks(parts, weights, [&](const PointBlock& block) {
    const Rows& rows = parts[block.part];
    const std::array shape{rows.readout->size(), rows.points.size(0)};
    const Tensor own = transposed.narrow(1, starts[block.part], count_of(rows)).unflatten(1, shape);
    return rows.readout->write_jacobian(
        weights, rows.points.narrow(0, block.first, block.size),
        rows.root_weight.expand(shape).narrow(1, block.first, block.size),
        own.narrow(2, block.first, block.size));
  });
  return std::make_unique<ExplicitLinearisation>(
      weighted_rows(parts, std::move(values)).nan_to_num(0, INFINITY, -INFINITY), transposed.t());
}

class PinnSupport final : public Support {
 public:
  /// `m` also counts the rows that other members of a team have.
  PinnSupport(const Network& network, std::vector<Rows> parts, int64_t m)
      : network_(network), parts_(std::move(parts)), m_(m) {}

  Tensor residual(const Tensor& theta) const override {
    const Weights weights(network_, theta);
    return weighted_rows(parts_, by_blocks(parts_, weights, [&](const PointBlock& block) {
                           const Rows& rows = parts_[block.part];
                           return rows.readout->values(
                               weights, rows.points.narrow(0, block.first, block.size));
                         }));
  }

  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    return factored(parts_, Weights(network_, theta));
  }

  std::unique_ptr<Linearisation> linearise_precisely(const Tensor& theta) const override {
    std::vector<Rows> precise = parts_;
    for (Rows& rows : precise) {
      for (Tensor* tensor : {&rows.points, &rows.root_weight, &rows.handed}) {
        if (tensor->defined()) *tensor = tensor->to(at::kDouble);
      }
    }
    const Weights weights(network_, theta.to(at::kDouble));
    return theta.size(0) < 4 * m_ ? formed(precise, weights) : factored(precise, weights);
  }

  std::vector<int64_t> family_rows() const override {
    std::vector<int64_t> counts;
    for (const Rows& rows : parts_) {
      counts.insert(counts.end(), rows.readout->size(), rows.points.size(0));
    }
    return counts;
  }

 private:
  const Network& network_;
  std::vector<Rows> parts_;
  int64_t m_;
};

}  // namespace

Tensor Rows::misfits(const Weights& weights) const {
  const Team& team = current_team();
  const int64_t n = points.size(0);
  if (n < team.size()) return less_handed(readout->values(weights, points));
  const auto [first, count] = team.share_of(n);
  return less_handed(team.joined(readout->values(weights, points.narrow(0, first, count)), n));
}

Rows Rows::among(const Tensor& chosen, Tensor new_root_weight) const {
  return {.readout = readout,
          .points = points.index_select(0, chosen),
          .root_weight = std::move(new_root_weight),
          .handed = handed.defined() ? handed.index_select(1, chosen) : handed};
}

std::unique_ptr<Support> support_of(const Network& network, std::vector<Rows> parts) {
  const Team& team = current_team();
  const int64_t m = count_of(parts);
  const auto has_work_for_all = [&](const Rows& rows) {
    return rows.points.size(0) >= team.size();
  };
  if (team.size() == 1 || std::ranges::none_of(parts, has_work_for_all)) {
    return std::make_unique<PinnSupport>(network, std::move(parts), m);
  }
  std::vector<Rows> own;
  std::vector<Tensor> places;
  int64_t end = 0;
  for (const Rows& rows : parts) {
    const std::array shape{rows.readout->size(), rows.points.size(0)};
    const int64_t begin = std::exchange(end, end + count_of(rows));
    const auto [first, count] = team.share_of(shape[1]);
    if (count == 0) continue;
    own.push_back(
        {.readout = rows.readout,
         .points = rows.points.narrow(0, first, count),
         .root_weight = rows.root_weight.expand(shape).narrow(1, first, count),
         .handed = rows.handed.defined() ? rows.handed.narrow(1, first, count) : rows.handed});
    places.push_back(at::arange(begin, end).view(shape).narrow(1, first, count).flatten());
  }
  const Tensor all = upload(at::cat(places), own.front().points.options().dtype(at::kLong));
  return shared_support(team, std::make_unique<PinnSupport>(network, std::move(parts), m), m,
                        std::make_unique<PinnSupport>(network, std::move(own), m), all);
}

}  // namespace residua

#include "solvers/tangent/periodic/routing.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace residua {
namespace {

/// One of the tensors of Proxies, with zeros where a part has fewer fields or none.
Tensor merged_fields(const std::vector<ProxyRows>& parts, int64_t count, Tensor Proxies::* member) {
  const bool has_fields = member != &Proxies::values;
  std::vector<int64_t> shape;
  for (const ProxyRows& part : parts) {
    const Tensor& given = part.proxies.*member;
    if (given.defined() && (shape.empty() || (has_fields && given.size(1) > shape[1]))) {
      shape = given.sizes().vec();
    }
  }
  if (shape.empty()) return {};
  shape.front() = count;
  const Tensor whole = at::zeros(shape, at::kDouble);
  for (const auto& [rows, proxies] : parts) {
    const Tensor& given = proxies.*member;
    if (!given.defined()) continue;
    (has_fields ? whole.narrow(1, 0, given.size(1)) : whole)
        .index_copy_(0, at::tensor(rows, at::kLong), given.cpu());
  }
  return whole;
}

class RoutedSolver final : public ProxySolver {
 public:
  RoutedSolver(std::vector<SolverShare> shares,
               std::function<std::unique_ptr<ProxySolver>(int64_t)> fallback)
      : shares_(std::move(shares)), first_shares_(shares_.size()), fallback_(std::move(fallback)) {
    for (std::size_t s = 0; s < shares_.size(); ++s) {
      for (int64_t own = 0; const int64_t index : shares_[s].cases) places_[index] = {s, own++};
    }
  }

  Tensor tasks(const Tensor& predictions) const override {
    return shares_.front().solver->tasks(predictions);
  }

  Tensor weights() const override {
    std::vector<ProxyRows> parts;
    parts.reserve(first_shares_);
    for (const auto& [solver, cases] : std::span(shares_).first(first_shares_)) {
      parts.push_back({cases, {.values = solver->weights()}});
    }
    return merged(parts, std::ssize(places_)).values;
  }

  Proxies improve(const ProxyRequest& request) override {
    std::vector<int64_t> rows(request.cases.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<ProxyRows> parts;
    while (!rows.empty()) {
      std::map<std::size_t, std::vector<int64_t>> by_share;
      for (const int64_t row : std::exchange(rows, {})) {
        by_share[places_.at(request.cases[row]).share].push_back(row);
      }
      for (const auto& [share, asked] : by_share) {
        parts.push_back({asked, shares_[share].solver->improve(part_of(request, asked))});
        if (!fallback_ || share >= first_shares_) continue;
        for (std::size_t r = 0; r < asked.size(); ++r) {
          if (parts.back().proxies.status[r].failure.empty()) continue;
          const int64_t index = request.cases[asked[r]];
          shares_.push_back({fallback_(index), {index}});
          places_[index] = {shares_.size() - 1, 0};
          rows.push_back(asked[r]);
        }
      }
    }
    return merged(parts, std::ssize(request.cases));
  }

  Tensor state(int64_t index) override {
    const auto [share, own] = places_.at(index);
    return shares_[share].solver->state(own);
  }

 private:
  struct Place {
    std::size_t share;
    int64_t own;
  };

  ProxyRequest part_of(const ProxyRequest& request, const std::vector<int64_t>& rows) const {
    ProxyRequest part;
    for (const int64_t row : rows) {
      part.cases.push_back(places_.at(request.cases[row]).own);
      part.wanted.push_back(request.wanted[row]);
    }
    if (request.anchors.defined()) {
      part.anchors = request.anchors.index_select(
          0, upload(at::tensor(rows, at::kLong), request.anchors.options().dtype(at::kLong)));
    }
    return part;
  }

  std::vector<SolverShare> shares_;
  std::size_t first_shares_;
  std::function<std::unique_ptr<ProxySolver>(int64_t)> fallback_;
  std::map<int64_t, Place> places_;
};

}  // namespace

Proxies merged(const std::vector<ProxyRows>& parts, int64_t count) {
  if (parts.size() == 1 && std::ranges::is_sorted(parts.front().rows)) return parts.front().proxies;
  Proxies whole{.values = merged_fields(parts, count, &Proxies::values),
                .errors = merged_fields(parts, count, &Proxies::errors),
                .input_errors = merged_fields(parts, count, &Proxies::input_errors),
                .alternatives = merged_fields(parts, count, &Proxies::alternatives),
                .status = std::vector<ProxyStatus>(count)};
  for (const auto& [rows, proxies] : parts) {
    for (std::size_t r = 0; r < proxies.status.size(); ++r)
      whole.status[rows[r]] = proxies.status[r];
  }
  return whole;
}

std::unique_ptr<ProxySolver> route(
    std::vector<SolverShare> shares,
    std::function<std::unique_ptr<ProxySolver>(int64_t index)> fallback) {
  if (shares.size() == 1 && !fallback) return std::move(shares.front().solver);
  return std::make_unique<RoutedSolver>(std::move(shares), std::move(fallback));
}

}  // namespace residua

#include "equation/tables/scattered_data.hpp"

#include <libqhull_r/libqhull_r.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <format>
#include <memory>
#include <stdexcept>
#include <string>

#include "equation/problem.hpp"
#include "equation/tables/spline.hpp"

namespace residua {
namespace {

constexpr int64_t most_polyharmonic_points = 4000;
constexpr double most_resampled_nodes = 3e5;

/// One run of Qhull, whose facets it visits.
class QhullRun {
 public:
  QhullRun(const Tensor& points, std::string command)
      : points_(points.clone(at::MemoryFormat::Contiguous)), log_(fmemopen(nullptr, 4096, "w+")) {
    qh_zero(state_.get(), log_);
    status_ = qh_new_qhull(state_.get(), static_cast<int>(points.size(1)),
                           static_cast<int>(points.size(0)), points_.data_ptr<double>(),
                           /*ismalloc=*/0, command.data(), nullptr, log_);
  }
  QhullRun(const QhullRun&) = delete;
  QhullRun& operator=(const QhullRun&) = delete;
  ~QhullRun() {
    int unfreed = 0;
    qh_freeqhull(state_.get(), /*allmem=*/0);
    qh_memfreeshort(state_.get(), &unfreed, &unfreed);
    std::fclose(log_);
  }

  void for_facets(const auto& take) const {
    if (status_ != 0) throw std::domain_error("lie on one line or plane, or are too few");
    for (facetT* facet = state_->facet_list; facet->next; facet = facet->next) take(*facet);
  }

  int64_t index_of(const facetT& facet, int64_t vertex) const {
    auto* const* vertices = reinterpret_cast<vertexT* const*>(facet.vertices->e);
    return qh_pointid(state_.get(), vertices[vertex]->point);
  }

 private:
  Tensor points_;
  std::FILE* log_;
  std::unique_ptr<qhT> state_ = std::make_unique<qhT>();
  int status_ = 0;
};

/// f on some rows at a time, for an f that compares each with so many others.
Tensor by_blocks(const Tensor& rows, int64_t others, const auto& f) {
  std::vector<Tensor> blocks = rows.split(std::max<int64_t>(1, (1 << 20) / others));
  for (Tensor& block : blocks) block = f(block);
  return at::cat(blocks);
}

Tensor with_ones(const Tensor& points) { return at::constant_pad_nd(points, {0, 1}, 1); }

Tensor distances(const Tensor& a, const Tensor& b) {
  constexpr int64_t by_differences = 2;
  return at::cdist(a, b, 2, by_differences);
}

std::vector<Tensor> even_nodes(const Tensor& box, const Tensor& units, double spacing) {
  std::vector<Tensor> nodes;
  for (int64_t a = 0; a < box.size(1); ++a) {
    const auto from = box[0][a].item<double>();
    const auto to = box[1][a].item<double>();
    const auto cells = std::llround((to - from) / units[a].item<double>() / spacing);
    nodes.push_back(at::linspace(from, to, std::max<int64_t>(cells, 1) + 1, at::kDouble));
  }
  return nodes;
}

}  // namespace

Tensor delaunay_simplices(const Tensor& points) {
  const QhullRun run(points, "qhull d Qbb Qc Qz Q12 Qt Pp");
  const int64_t axes = points.size(1);
  std::vector<int64_t> vertices;
  run.for_facets([&](const facetT& facet) {
    for (int64_t v = 0; v <= axes && !facet.upperdelaunay; ++v)
      vertices.push_back(run.index_of(facet, v));
  });
  Tensor simplices = at::tensor(vertices).view({-1, axes + 1});
  simplices = simplices.index({(simplices < points.size(0)).all(1)});
  // Points on one circle or sphere leave simplices without volume.
  const Tensor corners = points.index({simplices});
  const Tensor edges = corners.slice(1, 1) - corners.slice(1, 0, 1);
  simplices = simplices.index({edges.det().abs() > 1e-10 * edges.norm(2, 2).prod(1)});
  if (simplices.size(0) == 0) throw std::domain_error("lie on one line or plane");
  return simplices;
}

ScatteredData::ScatteredData(const Tensor& points, Tensor values, const Tensor& box)
    : points_(points), values_(std::move(values)), origin_(points.amin(0)) {
  const Tensor far = points.amax(0);
  units_ = far - origin_;
  if (units_.min().item<double>() == 0) throw std::domain_error("lie on one line or plane");
  // Axes of about one length are taken to share their unit.
  if ((units_.max() < 20 * units_.min()).item<bool>()) units_.fill_(units_.max());
  const Tensor margin = 0.1 * (far - origin_);
  box_ = at::stack(
      {at::clamp(box[0], origin_ - margin, origin_), at::clamp(box[1], far, far + margin)});
  const int64_t axes = points.size(1);
  std::vector<double> planes;
  QhullRun(scaled(points), "qhull Pp").for_facets([&](const facetT& facet) {
    planes.insert(planes.end(), facet.normal, facet.normal + axes);
    planes.push_back(facet.offset);
  });
  hull_ = at::tensor(planes).view({-1, axes + 1});
}

double ScatteredData::spacing() const {
  const auto volume = scaled(points_.amax(0)).prod().item<double>();
  return std::pow(volume / points_.size(0), 1.0 / points_.size(1));
}

Tensor ScatteredData::reach() const {
  const Tensor unit_normals = hull_.slice(1, 0, -1);
  const Tensor extents = (unit_normals * scaled(points_.amax(0))).norm(2, 1);
  const Tensor normals = unit_normals / units_;
  const Tensor offsets =
      hull_.select(1, -1) - normals.mv(origin_) - (0.1 * extents).clamp_max(2 * spacing());
  return at::cat({normals, offsets.unsqueeze(1)}, 1);
}

ScatteredData::Triangulation ScatteredData::triangulated() const {
  const int64_t axes = points_.size(1);
  const Tensor own = scaled(points_);
  Tensor added = grid_points(even_nodes(box_, units_, spacing()));
  added = added.index({((added == box_[0]) | (added == box_[1])).any(1)});
  added = added.index({by_blocks(added, hull_.size(0), [&](const Tensor& block) {
    return with_ones(scaled(block)).mm(hull_.t()).amax(1) > 1e-9;
  })});
  Triangulation made{at::cat({points_, added}), values_, {}};
  if (added.size(0) > 0) {
    const Tensor fitted = by_blocks(scaled(added), own.size(0), [&](const Tensor& block) {
      const int64_t count = std::min(own.size(0), 3 * axes + 2);
      const Tensor near = std::get<1>(distances(block, own).topk(count, 1, /*largest=*/false));
      const Tensor design = with_ones((own.index({near}) - block.unsqueeze(1)) / spacing());
      return (at::linalg_pinv(design, 1e-6).select(1, axes) * values_.index({near})).sum(1);
    });
    // Values of one sign, as a conductivity's are, keep it.
    const auto least = values_.min().item<double>();
    const auto most = values_.max().item<double>();
    const double slack = (most - least) / 2;
    made.values =
        at::cat({values_, fitted.clamp(least - (least >= 0 ? std::min(slack, least / 2) : slack),
                                       most + slack)});
  }

  made.simplices = delaunay_simplices(scaled(made.points));
  return made;
}

ScatteredData::Grid ScatteredData::resampled() const {
  const int64_t n = points_.size(0);
  const int64_t axes = points_.size(1);
  if (n > most_polyharmonic_points) {
    throw std::domain_error(std::format("are {}, and cubic interpolation takes at most {}", n,
                                        most_polyharmonic_points));
  }
  const Tensor own = scaled(points_);
  const auto terms_at = [&](const Tensor& x) {
    return at::cat({distances(x, own).pow_(3), with_ones(x)}, 1);
  };
  const Tensor system =
      at::cat({terms_at(own), at::constant_pad_nd(with_ones(own).t(), {0, axes + 1})});
  const Tensor weights =
      std::get<0>(at::linalg_solve_ex(system, at::constant_pad_nd(values_, {0, axes + 1})));
  const double allowed = 1e-3 * (values_.max() - values_.min()).item<double>() +
                         1e-9 * values_.abs().max().item<double>();
  const Tensor data = points_.contiguous();
  for (double step = spacing() / (axes == 2 ? 3 : 2);; step /= 2) {
    Grid grid{even_nodes(box_, units_, step), {}};
    std::vector<int64_t> shape(axes);
    std::ranges::transform(grid.nodes, shape.begin(), &Tensor::numel);
    if (c10::multiply_integers(shape) > most_resampled_nodes) break;
    grid.values = by_blocks(scaled(grid_points(grid.nodes)), n, [&](const Tensor& block) {
                    return terms_at(block).mv(weights);
                  }).view(shape);
    const Spline spline(grid.nodes, grid.values, 3);
    std::vector<double> met(n);
    for (int64_t i = 0; i < n; ++i) {
      met[i] = spline({data.const_data_ptr<double>() + i * axes, static_cast<std::size_t>(axes)});
    }
    if (((at::tensor(met) - values_).abs() <= allowed).all().item<bool>()) return grid;
  }
  throw std::domain_error("have values too rough for cubic interpolation");
}

}  // namespace residua

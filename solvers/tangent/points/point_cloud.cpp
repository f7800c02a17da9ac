#include "solvers/tangent/points/point_cloud.hpp"

#include <format>

#include "equation/domain.hpp"
#include "equation/tables/scattered_data.hpp"
#include "equation/tables/simplex_table.hpp"
#include "io/digest.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"

namespace residua {
namespace {

/// The share of the domain's extent by which a point may miss it, as rounded nodes do.
constexpr double allowed_miss = 1e-3;

void require_inside(const Geometry& geometry, const Tensor& points) {
  const Tensor doubtful = (~geometry.contains(points)).nonzero().flatten();
  if (doubtful.numel() == 0) return;
  const Tensor outside = doubtful.index(
      {geometry.distances(points.index({doubtful})) > allowed_miss * geometry.frame().extent()});
  if (outside.numel() == 0) return;
  std::vector<std::string> place;
  for (std::size_t a = 0; const double x : read_back(points[outside[0]])) {
    place.push_back(std::format("{} = {:g}", geometry.frame().names[a++], x));
  }
  throw cannot_rank(
      std::format("{} of the {} points lie outside the domain, such as point {} at {}",
                  outside.numel(), points.size(0), outside[0].item<int64_t>(), join(place)),
      "leave those points out, or correct the coordinates' units or [domain]");
}

InputError too_flat(const std::domain_error& error) {
  return cannot_rank(std::string("the points ") + error.what(),
                     "give points that spread over the domain");
}

}  // namespace

PointCloud::PointCloud(const Problem& problem, Tensor points) : points_(std::move(points)) {
  const std::shared_ptr<const Geometry> geometry = geometry_of(problem);
  const Frame& frame = geometry->frame();
  require_inside(*geometry, points_);
  axes_ = frame.axes;
  box_ = at::stack({at::tensor(frame.lower), at::tensor(frame.upper)});
  try {
    simplices_ = delaunay_simplices((points_ - box_[0]) / frame.extent());
  } catch (const std::domain_error& error) {
    throw too_flat(error);
  }
  simplices_ = simplices_.index({geometry->contains(points_.index({simplices_}).mean(1))});
  if (simplices_.size(0) == 0) throw too_flat(std::domain_error("are too few"));

  const Tensor corners = points_.index({simplices_});
  const Tensor edges = corners.slice(1, 1) - corners.slice(1, 0, 1);
  volumes_ = edges.det().abs();
  const Tensor inverse = edges.inverse().mT();
  gradients_ = at::cat({-inverse.sum(1, /*keepdim=*/true), inverse}, 1);
  around_ = summed_at_corners(volumes_);
  weights_ = around_ * (geometry->measure() / around_.sum());
}

Tensor PointCloud::summed_at_corners(const Tensor& values) const {
  std::vector<int64_t> shape = values.sizes().vec();
  shape.back() = size();
  Tensor sums = values.new_zeros(shape);
  for (const Tensor& corner : simplices_.unbind(1)) sums.index_add_(-1, corner, values);
  return sums;
}

Tensor PointCloud::slope(const Tensor& values, int axis) const {
  const Tensor at_corners =
      values.index_select(-1, simplices_.flatten()).unflatten(-1, simplices_.sizes());
  const Tensor slopes = (at_corners * gradients_.select(2, axis)).sum(-1);
  return summed_at_corners(slopes * volumes_) / around_.clamp_min(1e-300);
}

Expression PointCloud::interpolant(const std::string& name, const Tensor& values,
                                   const Tensor& chosen) const {
  const Tensor places = chosen.defined() ? points_.index({chosen}) : points_;
  const Tensor known = chosen.defined() ? values.index({chosen}) : values.contiguous();
  if ((known == known[0]).all().item<bool>()) return known[0].item<double>();
  try {
    const ScatteredData data(places, known, box_);
    const ScatteredData::Triangulation made = data.triangulated();
    return Expression::of(simplex_table({.name = name,
                                         .identity = Digest().add(places).add(known).hex(),
                                         .axes = axes_,
                                         .reach = data.reach()},
                                        made.points, made.values, made.simplices));
  } catch (const std::domain_error& error) {
    throw too_flat(error);
  }
}

}  // namespace residua

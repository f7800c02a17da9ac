#include "solvers/discretization/volumes/volume_scheme.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solvers/discretization/grid_kernel.hpp"

namespace residua {
namespace {

/// The scheme is stable up to 1.
constexpr double courant_number = 0.8;
/// A slope may be so many times the lesser difference. With more than minmod's 1, a flux that is
/// not convex can give a weak solution other than the entropy solution.
constexpr double convex_steepness = 1.8;
/// Shares of the greatest initial depth.
constexpr double dry_share = 1e-10;
constexpr double shallow_share = 1e-4;

template <class Body>
void for_each_index(int64_t count, const Body& body) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) body(i);
}

double lesser(double a, double b) { return a < b ? a : b; }
double greater(double a, double b) { return a > b ? a : b; }
double minmod(double a, double b) { return greater(lesser(a, b), lesser(greater(a, b), 0)); }

double largest_magnitude(const double* values, int64_t count) {
  double largest = 0;
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) largest = greater(std::abs(values[i]), largest);
  return largest;
}

bool are_finite(const std::vector<double>& values) {
  return std::isfinite(std::reduce(values.begin(), values.end()));
}

/// The mean of the cells on the two hands of each face.
Tensor on_faces(const Tensor& values, int64_t dim, bool is_periodic) {
  const Tensor padded = at::cat({values.narrow(dim, is_periodic ? -1 : 0, 1), values,
                                 values.narrow(dim, is_periodic ? 0 : -1, 1)},
                                dim);
  return (padded.slice(dim, 0, -1) + padded.slice(dim, 1)) / 2;
}

}  // namespace

VolumeScheme::VolumeScheme(const CompiledLaw& law, const Parameters& parameters, BoxGrid cells,
                           const KnownField& known)
    : law_(law),
      cells_(std::move(cells)),
      size_(cells_.size()),
      conserved_(*law.conserved),
      newton_step_(*law.newton_step),
      rate_(*law.rate),
      sources_(law.sources),
      t_(law.start) {
  const CellData data(law, parameters, cells_, known);
  const double* initial = data.initial.const_data_ptr<double>();
  w_.assign(initial, initial + data.initial.numel());
  u_ = rates_ = middle_ = change_ = w_;
  for (int64_t outer = 1, a = 0; const GridLine& line : cells_.lines) {
    directions_.push_back({.kernels = law.axes[a],
                           .outer = outer,
                           .inner = size_ / outer / line.points,
                           .run = size_ / outer,
                           .spacing = line.spacing(),
                           .bed_steps = data.bed_steps[a],
                           .rises = w_,
                           .depths = Array(size_)});
    outer *= line.points;
    ++a;
  }
  bind(parameters, data);
  if (law.depth >= 0) {
    double* h = &w_[law.depth * size_];
    dry_ = dry_share * largest_magnitude(h, size_);
    for_each_index(size_, [&](int64_t i) { h[i] = greater(dry_, h[i]); });
  }
  evaluate(conserved_, t_, w_, u_);
}

void VolumeScheme::bind(const Parameters& parameters, const CellData& data) {
  const int64_t axes = std::ssize(directions_);
  // On the cells, or on the faces across one axis, or on those of one of its sides.
  const auto bind_on = [&](Kernel& kernel, int64_t across = -1, std::optional<int> side = {}) {
    BoxGrid grid = cells_;
    if (across >= 0) {
      GridLine& line = grid.lines[across];
      line = {line.min, line.max, side ? 1 : line.points + 1};
      if (side) line.places = {*side == 0 ? line.min : line.max};
    }
    bind_to_grid(kernel, parameters, grid, 1, [&](int64_t k) -> Tensor {
      if (k < axes) {
        const Tensor& steps = data.bed_steps[k];
        return (steps.slice(k, 0, -1) + steps.slice(k, 1)) / (2 * directions_[k].spacing);
      }
      const Tensor& column = data.columns[k - axes];
      if (across < 0) return column;
      return side ? column.narrow(across, -*side, 1)
                  : on_faces(column, across, law_.axes[across].is_periodic);
    });
  };
  for (Kernel* kernel : {&conserved_, &newton_step_, &rate_}) bind_on(*kernel);
  if (sources_) bind_on(*sources_);
  for (int64_t a = 0; a < axes; ++a) {
    bind_on(directions_[a].kernels.face, a);
    for (CompiledLaw::Wall& wall : directions_[a].kernels.walls) bind_on(wall.value, a, wall.side);
  }
}

Tensor VolumeScheme::fields() const {
  std::vector<int64_t> shape = cells_.shape();
  shape.insert(shape.begin(), law_.fields);
  return at::tensor(w_, at::kDouble).view(shape);
}

void VolumeScheme::evaluate(Kernel& kernel, double t, const Array& values, Array& results,
                            const std::vector<const double*>& more) {
  inputs_.clear();
  for (int f = 0; f < law_.fields; ++f) inputs_.push_back(&values[f * values.size() / law_.fields]);
  inputs_.insert(inputs_.end(), more.begin(), more.end());
  kernel(t, inputs_, results.data());
}

void VolumeScheme::close_sides(Direction& along, double t, Array& before, Array& after) {
  const bool is_periodic = along.kernels.is_periodic;
  const int64_t line = along.run + along.inner;
  for (int64_t first = 0; first < std::ssize(before); first += line) {
    for (int64_t i = first; i < first + along.inner; ++i) {
      before[i] = is_periodic ? before[i + along.run] : after[i];
      after[i + along.run] = is_periodic ? after[i] : before[i + along.run];
    }
  }
  scratch_.resize(std::max(std::ssize(scratch_), along.outer * along.inner));
  for (CompiledLaw::Wall& wall : along.kernels.walls) {
    if (!wall.reflects) wall.value(t, {}, scratch_.data());
    double* beyond =
        (wall.side == 0 ? before.data() : &after[along.run]) + wall.field * along.faces();
    for (int64_t o = 0; o < along.outer; ++o, beyond += line) {
      for (int64_t i = 0; i < along.inner; ++i) {
        beyond[i] = wall.reflects ? -beyond[i] : scratch_[o * along.inner + i];
      }
    }
  }
}

void VolumeScheme::find_rises(Direction& along) {
  const int64_t run = along.run;
  const int64_t inner = along.inner;
  const int64_t lines = law_.fields * along.outer;
  before_.resize(lines * (run + inner));
  after_.resize(before_.size());
  for (int64_t l = 0; l < lines; ++l) {
    std::copy_n(&w_[l * run], run, &before_[l * (run + inner) + inner]);
    std::copy_n(&w_[l * run], run, &after_[l * (run + inner)]);
  }
  close_sides(along, t_, before_, after_);
  for (int64_t l = 0; l < lines; ++l) {
    const double* before = &before_[l * (run + inner)];
    double* step = &after_[l * (run + inner)];
    double* rise = &along.rises[l * run];
    const bool is_over_bed = along.kernels.bed && l / along.outer == law_.depth;
    const double* bed = along.bed_steps.const_data_ptr<double>() + l % along.outer * (run + inner);
    for_each_index(run + inner, [=](int64_t i) { step[i] -= before[i]; });
    if (is_over_bed) for_each_index(run + inner, [=](int64_t i) { step[i] += bed[i]; });
    for_each_index(run, [=, theta = steepness_](int64_t i) {
      rise[i] = minmod(theta * minmod(step[i], step[i + inner]), (step[i] + step[i + inner]) / 2);
    });
    if (!is_over_bed) continue;
    // On a face the bed lies midway between the two cells' means.
    for_each_index(run, [=, depth = &along.depths[l % along.outer * run]](int64_t i) {
      rise[i] -= (bed[i] + bed[i + inner]) / 2;
      depth[i] = (bed[i] - bed[i + inner]) / 4;
    });
  }
  if (law_.depth >= 0) flatten_shallows(along);
}

void VolumeScheme::flatten_shallows(Direction& along) {
  const double* h = &w_[law_.depth * size_];
  const double* rise = &along.rises[law_.depth * size_];
  const double shallow = dry_ * (shallow_share / dry_share);
  for (int64_t i = 0; i < size_; ++i) {
    if (h[i] + along.depths[i] - std::abs(rise[i]) / 2 > shallow + h[i] / 4) continue;
    along.depths[i] = 0;
    for (int f = 0; f < law_.fields; ++f) along.rises[f * size_ + i] = 0;
  }
}

double VolumeScheme::add_fluxes(Direction& along, double t) {
  const int64_t run = along.run;
  const int64_t inner = along.inner;
  const int64_t faces = along.faces();
  const int m = law_.fields;
  before_.resize(m * faces);
  after_.resize(m * faces);
  for (int64_t l = 0; l < m * along.outer; ++l) {
    const double* middle = &middle_[l * run];
    const double* rise = &along.rises[l * run];
    double* before = &before_[l * (run + inner) + inner];
    double* after = &after_[l * (run + inner)];
    const bool is_depth = l / along.outer == law_.depth;
    for_each_index(run, [=](int64_t i) {
      before[i] = middle[i] + rise[i] / 2;
      after[i] = middle[i] - rise[i] / 2;
    });
    if (!is_depth) continue;
    for_each_index(run, [=, dry = dry_, depth = &along.depths[l % along.outer * run]](int64_t i) {
      before[i] = greater(dry, before[i] + depth[i]);
      after[i] = greater(dry, after[i] + depth[i]);
    });
  }
  close_sides(along, t, before_, after_);

  for (Array& part : parts_) part.resize(std::max(std::ssize(part), (2 * m + 1) * faces));
  evaluate(along.kernels.face, t, before_, parts_[0]);
  evaluate(along.kernels.face, t, after_, parts_[1]);
  double* speed = &parts_[0][2 * m * faces];
  const auto take_speeds = [&](const Array& part) {
    for_each_index(faces, [=, other = &part[2 * m * faces]](int64_t i) {
      speed[i] = greater(other[i], speed[i]);
    });
  };
  take_speeds(parts_[1]);
  if (!law_.is_convex) {
    // Such a flux can be fastest between the two states.
    for_each_index(m * faces, [&](int64_t i) { after_[i] = (before_[i] + after_[i]) / 2; });
    evaluate(along.kernels.face, t, after_, parts_[2]);
    take_speeds(parts_[2]);
  }
  for (int f = 0; f < m; ++f) {
    // F(before) + F(after) - speed (U(after) - U(before)) is twice the flux.
    double* twice = before_.data();
    for_each_index(faces, [=, a = &parts_[0][f * faces], b = &parts_[1][f * faces]](int64_t i) {
      twice[i] = a[m * faces + i] + b[m * faces + i] - speed[i] * (b[i] - a[i]);
    });
    for (int64_t o = 0; o < along.outer; ++o, twice += run + inner) {
      for_each_index(run, [=, change = &change_[f * size_ + o * run], c = 0.5 / along.spacing](
                              int64_t i) { change[i] -= c * (twice[i + inner] - twice[i]); });
    }
  }
  return largest_magnitude(speed, faces) / along.spacing;
}

double VolumeScheme::find_change(double h) {
  // Where the rate is singular, the fields stay as they are.
  for_each_index(std::ssize(w_),
                 [h, w = w_.data(), rate = rates_.data(), to = middle_.data()](int64_t i) {
                   const double move = h / 2 * rate[i];
                   to[i] = w[i] + (std::abs(move) < HUGE_VAL ? move : 0);
                 });
  if (law_.depth >= 0) {
    const double* depth = &w_[law_.depth * size_];
    const double shallow = dry_ * (shallow_share / dry_share);
    for (int64_t i = 0; i < size_; ++i) {
      if (depth[i] > shallow) continue;
      for (int64_t k = i; k < std::ssize(w_); k += size_) middle_[k] = w_[k];
    }
  }
  std::ranges::fill(change_, 0);
  if (sources_) {
    std::vector<const double*> depths;
    scratch_.resize(std::max(scratch_.size(), directions_.size() * size_));
    for (const Direction& along : directions_) {
      double* mean = &scratch_[depths.size() * size_];
      depths.push_back(mean);
      if (!along.kernels.bed) continue;
      for_each_index(size_, [=, own = &middle_[law_.depth * size_], more = along.depths.data()](
                                int64_t i) { mean[i] = own[i] + more[i]; });
    }
    evaluate(*sources_, t_ + h / 2, middle_, change_, depths);
    for (double& change : change_) change = -change;
  }
  double signal = 0;
  for (Direction& along : directions_) signal += add_fluxes(along, t_ + h / 2);
  return are_finite(change_) ? signal : NAN;
}

void VolumeScheme::recover_fields(double t) {
  std::vector<const double*> conserved(law_.fields);
  for (int f = 0; f < law_.fields; ++f) conserved[f] = &u_[f * size_];
  for (int iteration = 0; iteration < 100; ++iteration) {
    evaluate(newton_step_, t, w_, change_, conserved);
    bool is_settled = true;
    for (int f = 0; f < law_.fields; ++f) {
      double* w = &w_[f * size_];
      double* change = &change_[f * size_];
      if (!law_.has_linear_conserved) {
        const double size = largest_magnitude(w, size_);
        is_settled = is_settled && !(largest_magnitude(change, size_) > 1e-7 * size);
        // A step far beyond the present values can overshoot a steep U for good.
        if (law_.fields == 1 && size > 0) {
          for_each_index(size_, [=](int64_t i) { change[i] = std::clamp(change[i], -size, size); });
        }
      }
      for_each_index(size_, [=](int64_t i) { w[i] -= change[i]; });
    }
    if (law_.depth >= 0) {
      double* h = &w_[law_.depth * size_];
      for_each_index(size_, [=, dry = dry_](int64_t i) { h[i] = greater(dry, h[i]); });
    }
    if (is_settled) break;
  }
  if (law_.depth < 0) return;
  // What is dry is at rest.
  bool has_dry = false;
  for (int64_t i = 0; i < size_; ++i) {
    if (w_[law_.depth * size_ + i] > 100 * dry_) continue;
    has_dry = true;
    for (int f = 0; f < law_.fields; ++f) w_[f * size_ + i] *= f == law_.depth ? 1 : 0;
  }
  if (has_dry) evaluate(conserved_, t, w_, u_);
}

bool VolumeScheme::step(double longest) {
  // Without slopes the scheme is of first order, and keeps within the fields' range.
  for (const double steepness : {law_.is_convex ? convex_steepness : 1.0, 0.0}) {
    steepness_ = steepness;
    std::vector<const double*> slopes;
    parts_[2].resize(std::max(parts_[2].size(), directions_.size() * w_.size()));
    for (Direction& along : directions_) {
      find_rises(along);
      double* slope = &parts_[2][slopes.size() * size_];
      for_each_index(std::ssize(w_), [=, rise = along.rises.data(), c = 1 / along.spacing](
                                         int64_t i) { slope[i] = c * rise[i]; });
      for (int f = 0; f < law_.fields; ++f) slopes.push_back(slope + f * size_);
    }
    evaluate(rate_, t_, w_, rates_, slopes);
    if (t_ == law_.start) signal_ = find_change(0);

    double h = std::min(longest, courant_number / signal_);
    // A source can speed the waves up within a step, as from rest.
    for (int tries = 0; tries < (steepness > 0 ? 4 : 40); ++tries, h /= 2) {
      const double signal = find_change(h);
      if (!(h * signal < 1)) continue;
      signal_ = signal;
      t_ += h;
      for_each_index(std::ssize(u_), [h, u = u_.data(), change = change_.data()](int64_t i) {
        u[i] += h * change[i];
      });
      recover_fields(t_);
      return are_finite(w_);
    }
  }
  return false;
}

}  // namespace residua

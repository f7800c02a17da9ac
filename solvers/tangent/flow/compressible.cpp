#include "solvers/tangent/flow/compressible.hpp"

#include <format>

#include "solvers/tangent/flow/backtracking.hpp"
#include "solvers/tangent/flow/finite_volumes.hpp"
#include "solvers/tangent/inputs.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

std::vector<std::string> field_names(std::size_t axes) {
  if (axes == 1) return {"rho", "p", "Vx"};
  return {"rho", "p", "Vx", "Vy"};
}

void require_positive_gas(const Tensor& initial) {
  for (const int64_t field : {0, 1}) {
    const Tensor values = initial.select(-1, field);
    const Tensor is_wrong = values <= 0;
    if (!is_wrong.any().item<bool>()) continue;
    const Tensor cell = is_wrong.nonzero()[0].contiguous();
    throw InputError(
        {.place = "dataset /inputs/initial",
         .cause =
             std::format("the {} is {:.6g} in cell {}", field == 0 ? "density" : "pressure",
                         values.masked_select(is_wrong)[0].item<double>(),
                         describe(at::IntArrayRef(cell.const_data_ptr<int64_t>(), cell.numel()))),
         .remedy = std::format("give positive densities and pressures, not normalised ones, with "
                               "the fields in the order ({})",
                               join(field_names(values.dim())))});
  }
}

class Compressible final : public PhysicsFamily {
 public:
  Compressible(const Timeline& time, GasFlow flow, std::vector<std::string> notes)
      : time_(time), flow_(std::move(flow)), notes_(std::move(notes)) {}

  std::vector<InputLayout> inputs() const override {
    return {{.name = "initial", .shape = task_shape()}, {.name = "eta"}, {.name = "zeta"}};
  }

  std::vector<int64_t> task_shape() const override {
    return flow_.cells.frame_shape(2 + std::ssize(flow_.cells.shape));
  }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    March start = march(inputs, 1);
    if (time_.is_final_only()) return time_.pose(std::move(start));
    return std::make_unique<Backtracking>(std::move(start.map), start.initial,
                                          time_.state_frames(start.cell));
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    Tensor fine = time_.solve(march(inputs, refinement));
    if (refinement == 1) return fine;
    return flow_.primitive(merge_cells(flow_.conserved(fine), refinement));
  }

  Tensor truncate(const Tensor& state) const override { return time_.stored(state); }

  std::vector<AxisCoordinates> coordinates() const override {
    std::vector<AxisCoordinates> axes = flow_.cells.coordinates();
    axes.insert(axes.begin(), time_.coordinates());
    return axes;
  }

  std::vector<std::string> description() const override {
    return {std::format("compressible flow, fields ({}): an ideal gas of heat ratio {:.4g}, with "
                        "kinematic viscosities eta and zeta",
                        join(field_names(flow_.cells.shape.size())), flow_.heat_ratio),
            flow_.cells.description() + (flow_.is_periodic ? ", periodic" : ", with outflow"),
            time_.description(),
            "finite volumes (minmod, Rusanov, SSP Runge-Kutta), " +
                (time_.substeps ? time_.stepping() : "with steps at a Courant number of 0.3")};
  }

  std::vector<std::string> notes() const override { return notes_; }

  int64_t working_values() const override { return 40 * flow_.cells.count(); }

 private:
  March march(const CaseInputs& inputs, int64_t refinement) const {
    GasFlow flow = flow_;
    flow.cells = flow_.cells.refined(refinement);
    flow.eta = non_negative_input(inputs, "eta", "shear viscosity");
    flow.zeta = non_negative_input(inputs, "zeta", "bulk viscosity");
    require_positive_gas(inputs.at("initial"));
    const Tensor initial = split_cells(inputs.at("initial"), refinement);

    // Sound and viscosity limit the step by different powers of dx, so a finer grid finds its own.
    Timeline time = time_;
    if (refinement > 1) time.substeps.reset();
    require_stable(
        {.map = {},
         .courant = [&](const Tensor& frame) { return time.spacing() * flow.signal_rate(frame); },
         .limit = 1,
         .formula = "h sum((|V| + sound speed) / dx + 2 (4 eta / 3 + zeta) / dx^2)",
         .subject = "this initial state on " + flow.cells.description()},
        time, initial);
    return {.map = finite_volume_map(flow, time, initial),
            .initial = initial,
            .cell = flow.cells.volume()};
  }

  Timeline time_;
  GasFlow flow_;  // Without a case's viscosities.
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_compressible(const Settings& attributes,
                                                 at::IntArrayRef prediction) {
  const std::size_t axes = prediction.size() - 2;
  require_fields(attributes, prediction, field_names(axes),
                 axes == 1 ? "; for 2D flow, set `length_y`" : "; for 1D flow, remove `length_y`");
  GasFlow flow{
      .cells = read_cells(attributes, prediction.slice(1, axes)),
      .is_periodic = attributes.choice("boundary", "", {"periodic", "outflow"}) == "periodic",
      .heat_ratio = attributes.number("heat_ratio", 5.0 / 3, {.min = 1, .excludes_min = true})};
  const Timeline time{.duration = attributes.number("duration", 1, positive),
                      .frames = prediction[0],
                      .substeps = read_substeps(attributes)};

  std::vector<std::string> notes = time.notes();
  if (time.is_final_only()) {
    notes.emplace_back(
        "that solve uses the models' own cells, and smears shocks over several of them, so it may "
        "be further from the true flow than a good model is");
  }
  if (attributes.has("gamma") && !attributes.has("heat_ratio")) {
    notes.emplace_back("the attribute `gamma` is not read; `heat_ratio` is, and is 5/3 by default");
  }
  return std::make_unique<Compressible>(time, std::move(flow), std::move(notes));
}

}  // namespace residua

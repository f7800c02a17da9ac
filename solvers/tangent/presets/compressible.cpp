#include "solvers/discretization/gas/finite_volumes.hpp"
#include "solvers/discretization/transfer.hpp"
#include "solvers/tangent/backtracking.hpp"
#include "solvers/tangent/presets/cell_ladders.hpp"
#include "solvers/tangent/presets/inputs.hpp"
#include "solvers/tangent/presets/marching_family.hpp"
#include "solvers/tangent/presets/presets.hpp"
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

FrameMap gas_map(const GasFlow& flow, const GasSteps& steps) {
  return [=](int64_t /*k*/, const Tensor& w, const Tensor& z) -> FrameStep {
    if (!z.defined()) return {advance_gas(flow, steps, w)};
    const Tensor both = advance_gas(flow, steps, at::stack({w, z}, -1));
    if (both.select(-1, 0).isfinite().all().item<bool>())
      return {both.select(-1, 0), both.select(-1, 1)};
    throw SolveFailure(
        {.solver = "the tangent solve",
         .reason = "from one of the anchor's frames, the flow loses its positive density or "
                   "pressure, or is far faster than the initial state",
         .residual = NAN,
         .remedy = "if a model is far off, use the medoid anchor; otherwise check the order "
                   "and the units of the fields"});
  };
}

class Compressible final : public MarchingFamily {
 public:
  Compressible(const Timeline& time, const GasFlow& flow, std::vector<std::string> notes)
      : MarchingFamily(time, flow.cells, flow.cells, 2 + std::ssize(flow.cells.lines)),
        flow_(flow),
        notes_(std::move(notes)) {}

  std::vector<InputLayout> inputs() const override {
    return {initial_layout(), {.name = "eta"}, {.name = "zeta"}};
  }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    if (time().is_final_only()) return MarchingFamily::pose(inputs);
    return std::make_unique<Backtracking>(time(), stepped(inputs, 1));
  }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    std::vector<Ladder> ladders;
    ladders.reserve(cases.size());
    for (const CaseInputs& inputs : cases) {
      ladders.push_back(gas_ladder(flow_of(inputs, grid()), time(), inputs.at("initial")));
    }
    return climb_to_last_frame(std::move(ladders), options);
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    Tensor fine = Shooting(time(), stepped(inputs, refinement)).solution();
    if (refinement == 1) return fine;
    return flow_.primitive(transfer(flow_.conserved(fine), grid().refined(refinement), grid(), 1));
  }

  std::vector<std::string> description() const override {
    return {std::format("compressible flow, fields ({}): an ideal gas of heat ratio {:.4g}, with "
                        "kinematic viscosities eta and zeta",
                        join(field_names(flow_.cells.lines.size())), flow_.heat_ratio),
            flow_.cells.description() + (flow_.is_periodic ? ", periodic" : ", with outflow"),
            time().description(),
            "finite volumes (minmod, Rusanov, SSP Runge-Kutta), " +
                (time().substeps ? time().stepping() : "with steps at a Courant number of 0.3")};
  }

  std::vector<std::string> notes() const override { return notes_; }

  int64_t working_values() const override { return 40 * flow_.cells.size(); }

 private:
  GasFlow flow_of(const CaseInputs& inputs, const BoxGrid& cells) const {
    GasFlow flow = flow_;
    flow.cells = cells;
    flow.eta = non_negative_input(inputs, "eta", "shear viscosity");
    flow.zeta = non_negative_input(inputs, "zeta", "bulk viscosity");
    require_positive_gas(inputs.at("initial"));
    return flow;
  }

  FrameMap map(const CaseInputs& inputs, const BoxGrid& fine, const Tensor& initial,
               int64_t refinement) const override {
    const GasFlow flow = flow_of(inputs, fine);
    const StepScheme scheme{
        .map = [=](EqualSteps steps) { return gas_map(flow, {steps.interval, steps.count}); },
        .rate = [=](double /*t*/, const Tensor& frame) { return flow.signal_rate(frame); },
        .formula = "h sum((|V| + sound speed) / dx + 2 (4 eta / 3 + zeta) / dx^2)",
        .subject = "this initial state on " + fine.description()};
    // Sound and viscosity limit the step by different powers of dx, so a finer grid finds its own.
    Timeline own = time();
    if (refinement > 1) own.substeps.reset();
    if (own.substeps) return frame_map(scheme, own, initial);
    require_stable(scheme, own, initial);
    return gas_map(flow, {.interval = own.spacing(), .usual_rate = flow.signal_rate(initial)});
  }

  GasFlow flow_;  // Without a case's viscosities.
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_compressible(const Settings& attributes,
                                                 at::IntArrayRef prediction) {
  const std::size_t axes = prediction.size() - 2;
  require_fields(attributes, prediction, field_names(axes),
                 axes == 1 ? "; for 2D flow, set `length_y`" : "; for 1D flow, remove `length_y`");
  const GasFlow flow{
      .cells = even_grid(prediction.slice(1, axes), read_lengths(attributes, axes),
                         PointLayout::centres),
      .is_periodic = attributes.choice("boundary", "", {"periodic", "outflow"}) == "periodic",
      .heat_ratio = attributes.number("heat_ratio", 5.0 / 3, {.min = 1, .excludes_min = true})};
  const Timeline time = read_timeline(attributes, prediction[0]);
  std::vector<std::string> notes = time.notes();
  if (time.is_final_only()) {
    notes.emplace_back(
        "under --anchor that solve uses the models' own cells, and smears shocks over several of "
        "them, so it may "
        "be further from the true flow than a good model is");
  }
  if (attributes.has("gamma") && !attributes.has("heat_ratio")) {
    notes.emplace_back("the attribute `gamma` is not read; `heat_ratio` is, and is 5/3 by default");
  }
  return std::make_unique<Compressible>(time, flow, std::move(notes));
}

}  // namespace residua

#include "pinn/gauss_newton/fitted_window.hpp"

#include "pinn/gauss_newton/budget.hpp"

namespace residua {

State FittedWindow::state() const {
  State state = NetworkFamily::describe(*this);
  put_number(state, "damping", damping);
  put_number(state, "residual", residual);
  put_number(state, "e_foldings", e_foldings);
  put_number(state, "work", work);
  state.put("densities", densities);
  state.put("data_shares", data_shares);
  put_number(state, "viscous_speed", viscosity.speed);
  put_number(state, "viscous_length", viscosity.length);
  return state;
}

FittedWindow FittedWindow::restored(const NetworkFamily& networks, const State& state) {
  return {networks.restored(state),
          number_in(state, "damping"),
          number_in(state, "residual"),
          number_in(state, "e_foldings"),
          number_in(state, "work"),
          state.at("densities").clone(),
          state.at("data_shares").clone(),
          {number_in(state, "viscous_speed"), number_in(state, "viscous_length")}};
}

}  // namespace residua

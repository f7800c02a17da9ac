#pragma once
// Small problems, written as changes to a heat equation without conditions.

#include "equation/problem.hpp"
#include "io/toml.hpp"

namespace residua {

inline Value heat_with(const std::string& changes) {
  Value settings = parse_toml(R"toml(fields = ["u"]
[domain]
t = [0, 1]
x = [0, "2*pi"]
[parameters]
nu = 0.5
[equations]
pde = "u_t - nu*u_xx"
)toml",
                              "heat.toml");
  settings.merge(parse_toml(changes, "heat.toml"));
  return settings;
}

inline Problem heat_problem(const std::string& changes) {
  return read_problem(Settings(heat_with(changes)));
}

inline Problem whole_problem(const std::string& text) {
  return read_problem(Settings(parse_toml(text, "whole.toml")));
}

}  // namespace residua

#pragma once
// Equations in time on a periodic box, split once for any number of cases. The unknowns are m
// components w, which are stepped, and q fields p that have no time derivative:
//
//     w_t = L w + G p + r_w,        0 = C w + D p + r_p.
//
// L, G, C and D are linear with constant coefficients. Each r is a sum of derivatives of functions
// that are evaluated point by point. The constants may differ from case to case.

#include <string>
#include <vector>

#include "equation/program.hpp"
#include "solvers/discretization/grid.hpp"

namespace residua {

/// Compiled expressions. Their coordinates are the problem's axes, then any columns (fields that a
/// case gives), then the numbers that a case gives.
struct Formulas {
  Program program;
  std::vector<int> coordinates;  ///< Those that they name, in order.
};

class PeriodicForm {
 public:
  /// Row `row` of the equations holds a constant times a derivative of unknown or output `column`.
  struct Coupling {
    int row = 0;
    int column = 0;
    int coefficient = 0;  ///< An index into `coefficients`.
    MultiIndex orders{};
  };

  /// Terms of r that change in time.
  struct Stage {
    Formulas outputs;
    /// How they change with the fields. The change of field f is named as field f + `fields`.
    Program tangents;
    std::vector<Coupling> couplings;
  };

  /// The equations may read `columns` further coordinates, and each case gives the parameters
  /// that `numbers` names. Throws NotCovered unless the problem has the form above. The rows r_p
  /// may not name p, and nor may r_w if a constraint names w alone, as that of a pressure does.
  explicit PeriodicForm(const Problem& problem, int64_t columns = 0,
                        std::vector<std::string> numbers = {});

  /// The domain in space, with one point per axis. Without space it has one line all the same.
  const BoxGrid& box() const { return box_; }
  int axes() const { return axes_; }
  int columns() const { return columns_; }
  int fields() const { return fields_; }
  const std::vector<std::string>& numbers() const { return numbers_; }

  /// The components, which are fields and their lower time derivatives, and then the other fields.
  const std::vector<Derivative>& unknowns() const { return unknowns_; }
  int components() const { return components_; }
  int constraints() const { return static_cast<int>(unknowns_.size()) - components_; }
  /// The unknown of which this is a derivative in space, or -1.
  int unknown_of(const Derivative& derivative) const;

  const std::vector<Coupling>& linear() const { return linear_; }
  /// Whether a constraint names no p, so that it holds through its derivative in time.
  bool is_hidden(int constraint) const;
  /// The terms of r that depend on the place alone. Each has one output.
  const std::vector<Formulas>& steady() const { return steady_; }
  const std::vector<Coupling>& steady_couplings() const { return steady_couplings_; }
  /// The rest of r_p, if there is any, and then of r_w.
  const std::vector<Stage>& stages() const { return stages_; }
  /// Whether the stages hold a derivative in space, which makes aliasing unstable.
  bool needs_dealiasing() const;
  /// Whether a stage names a coordinate.
  bool stages_name(int coordinate) const;

  /// Shapes: [cases, numbers] -> [cases] for each coefficient.
  std::vector<Tensor> coefficients(const Tensor& numbers) const;
  /// Other expressions of the problem, with the derivatives in `vanishing` as zero.
  Formulas compile(std::vector<Expression> outputs,
                   const std::vector<Derivative>& vanishing = {}) const;

 private:
  struct Term;

  /// Each row's terms.
  std::vector<Term> read_terms(const Problem& problem);
  void split(const Expression& expression, const Term& outer, const Derivative* highest,
             std::vector<Term>& terms) const;
  /// Sums the terms that share a row and a derivative, and gives the outputs that result.
  std::vector<Expression> gather(const std::vector<Term>& terms, std::vector<Coupling>& couplings,
                                 std::vector<Expression>& constants) const;
  void add_stage(const std::vector<Term>& terms, std::vector<Expression>& constants);
  Expression with_numbers_from(int first, const Expression& expression) const;

  BoxGrid box_;
  int axes_;
  int columns_;
  int fields_;
  std::vector<std::string> numbers_;
  Parameters parameters_;
  std::vector<Derivative> unknowns_;
  int components_ = 0;
  std::vector<Coupling> linear_;
  std::vector<Formulas> steady_;
  std::vector<Coupling> steady_couplings_;
  std::vector<Stage> stages_;
  Program coefficients_{{}, {}};
};

}  // namespace residua

#pragma once

#include <algorithm>

#include "analysis/report/table.hpp"
#include "apps/rank_report.hpp"
#include "io/result_file.hpp"

namespace residua {

/// Its sections are in rank_report.cpp, rank_extras.cpp and rank_accuracy.cpp.
class RankReporter {
 public:
  /// Longer lists of cases are left to the result file.
  static constexpr int64_t most_listed = 12;

  explicit RankReporter(const Hdf5Reader& ranking)
      : file_(ranking),
        settings_(stored_settings(ranking)),
        names_(ranking.read_texts("candidate_names")),
        scores_(ranking.read("scores")),
        winners_(ranking.read("winner", at::kLong)),
        ranked_(count_of(winners_ >= 0)) {}

  RankReport report() && {
    add_standings();
    if (is_settled()) add_decisions();
    add_residual_order();
    add_warnings();
    add_panel();
    add_proxy();
    if (file_.has_group("refined")) add_refinement();
    if (file_.has_group("certificate")) add_certificate();
    if (file_.members("baselines").size() > 1) add_baselines();
    if (file_.has_group("objectives")) add_objectives();
    if (file_.has_group("truth")) add_accuracy();
    if (ranked_ == 0) out_.text.clear();
    return std::move(out_);
  }

 private:
  template <class Number>
  static std::vector<Number> entries_of(const Tensor& vector) {
    const Tensor dense = vector.to(c10::CppTypeToScalarType<Number>::value).contiguous();
    const Number* first = dense.template const_data_ptr<Number>();
    return {first, first + dense.numel()};
  }

  static int64_t count_of(const Tensor& flags) { return flags.sum().item<int64_t>(); }

  static std::string figure(double number) { return rounded(number, Digits::scientific); }

  int64_t cases() const { return scores_.size(0); }
  bool is_settled() const { return file_.has_dataset("decided"); }
  Tensor indices(const std::string& dataset) const { return file_.read(dataset, at::kLong); }
  double number(const std::string& dataset) const { return file_.read(dataset).item<double>(); }
  Value json_indices(const std::string& dataset) const {
    return Value::array_of(entries_of<int64_t>(indices(dataset)));
  }
  Value name_or_null(int64_t model) const { return model < 0 ? Value() : Value(names_[model]); }
  void add_paragraph(const std::string& paragraph) { out_.text += "\n" + wrapped(paragraph); }
  void add_table(const Table& table) { out_.text += "\n" + to_text(table); }

  /// The unordered pairs for which a [C, N, N] dataset says so of (i, j) or of (j, i). The test is
  /// given some of its cases, and the first one's index.
  template <class Test>
  int64_t count_pairs(const std::string& dataset, Test test) const {
    const int64_t size = std::max<int64_t>((1 << 20) / std::ssize(names_) / std::ssize(names_), 1);
    int64_t count = 0;
    for (int64_t c = 0; c < cases(); c += size) {
      const Tensor holds = test(file_.read_rows(dataset, c, std::min(size, cases() - c)), c);
      count += (holds | holds.mT()).triu_(1).count_nonzero().template item<int64_t>();
    }
    return count;
  }

  int64_t count_flagged(const std::string& dataset) const {
    return count_pairs(dataset, [](const Tensor& flags, int64_t) { return flags > 0; });
  }

  void add_standings();
  /// It goes before all else.
  void add_decisions();
  void add_residual_order();
  void list_winners();
  void add_warnings();
  void add_panel();
  void add_proxy();
  void add_refinement();
  void add_certificate();
  /// Adds another way of scoring to a table of choices, and returns the same for JSON.
  Value compare_choice(const std::string& name, const std::string& dataset, Table& table) const;
  static Table choice_table(const char* title, const char* kind);
  void add_baselines();
  void add_objectives();
  /// What to divide these losses by, so that the paper's tolerance becomes each case's own.
  /// Shape: [C, 1].
  Tensor loss_unit(const std::string& losses) const;
  /// Counts the decided pairs that the truth orders the other way.
  Value judge_decisions();
  /// Adds a method to a table of accuracy, and returns the same for JSON.
  Value measure(const std::string& name, const std::string& scores, const std::string& losses,
                Table& table) const;
  void add_accuracy();
  const Hdf5Reader& file_;
  Value settings_;
  std::vector<std::string> names_;
  Tensor scores_;
  Tensor winners_;
  int64_t ranked_;
  RankReport out_;
};

}  // namespace residua

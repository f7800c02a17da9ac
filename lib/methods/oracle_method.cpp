// ORACLE as a training method: the native step, its correction, and a record of the gates.

#include <algorithm>

#include "methods/method.hpp"
#include "methods/oracle.hpp"

namespace residua {
namespace {

class OracleMethod final : public Method {
 public:
  /// It corrects one step in `every`, from its first on.
  OracleMethod(const OracleConstants& constants, int64_t every, at::Device device)
      : every_(every), oracle_(constants, device), fresh_(oracle_.state()) {}

  Step step(const Tensor& theta, const StepContext& context) override {
    const NativeStep native = native_step(theta, context);
    if ((std::ssize(ended_at_) + skipped_) % every_ != 0) {
      ++skipped_;
      return {.parameters = native.parameters, .losses = native.losses};
    }
    const OracleOutcome outcome =
        oracle_.correct(native.parameters, native.proposal, context.constraints, context.random);
    ended_at_.push_back(static_cast<int64_t>(outcome.ended_at));
    at_bound_ += outcome.at_bound ? 1 : 0;
    if (outcome.audit_resolution) resolutions_.push_back(*outcome.audit_resolution);
    return {.parameters = outcome.parameters, .losses = native.losses};
  }

  void restart() override { oracle_.restore(fresh_); }

  State record() const override {
    State record;
    record.put("gates/attempted", std::ssize(ended_at_));
    record.put("gates/certified", passed(Line::certify));
    record.put("gates/triggered", passed(Line::trigger));
    record.put("gates/proposed", passed(Line::align));
    record.put("gates/accepted", passed(Line::audit));
    record.put("gates/audit_rejected", passed(Line::validate) - passed(Line::audit));
    record.put("gates/at_bound", at_bound_);
    record.put("gates/ended_at", at::tensor(ended_at_));
    record.put("gates/audit_resolution", at::tensor(resolutions_));
    return record;
  }

  State state() const override {
    State state = oracle_.state();
    state.put("ended_at", at::tensor(ended_at_));
    state.put("at_bound", at_bound_);
    state.put("audit_resolution", at::tensor(resolutions_));
    if (every_ > 1) state.put("skipped", skipped_);
    return state;
  }

  void restore(const State& state) override {
    oracle_.restore(state);
    const Tensor& lines = state.at("ended_at");
    const auto* first = lines.const_data_ptr<int64_t>();
    ended_at_.assign(first, first + lines.numel());
    at_bound_ = state.count("at_bound");
    skipped_ = every_ > 1 ? state.count("skipped") : 0;
    resolutions_.clear();
    if (state.entries().contains("audit_resolution")) {
      resolutions_ = read_back(state.at("audit_resolution"));
    }
  }

 private:
  int64_t passed(Line gate) const {
    return std::ranges::count_if(ended_at_,
                                 [&](int64_t line) { return line > static_cast<int64_t>(gate); });
  }

  int64_t every_;
  Oracle oracle_;
  State fresh_;
  std::vector<int64_t> ended_at_;
  int64_t at_bound_ = 0;
  int64_t skipped_ = 0;
  std::vector<double> resolutions_;
};

MethodMaker read_with(Ablation ablation, const Settings& table) {
  OracleConstants constants = OracleConstants::read(table);
  constants.ablation = ablation;
  const int64_t every = table.integer("every", 1, {.min = 1});
  if (every == 1) table.leave_out("every");
  return
      [=](at::Device device) { return std::make_unique<OracleMethod>(constants, every, device); };
}

}  // namespace

MethodMaker read_oracle(const Settings& constants) { return read_with(Ablation::none, constants); }

MethodMaker read_identity(const Settings& constants) {
  return read_with(Ablation::identity, constants);
}

MethodMaker read_first_order(const Settings& constants) {
  return read_with(Ablation::first_order, constants);
}

MethodMaker read_unbounded(const Settings& constants) {
  return read_with(Ablation::unbounded, constants);
}

MethodMaker read_no_audit(const Settings& constants) {
  return read_with(Ablation::no_audit, constants);
}

}  // namespace residua

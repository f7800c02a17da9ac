// Euclidean projection: the native step loses its component along the gradient of the sampled
// constraint energy, where it would raise that energy. There is no bound and no audit.

#include "methods/method.hpp"

namespace residua {
namespace {

class Projection final : public Method {
 public:
  Projection(int64_t rows, double strength) : rows_(rows), strength_(strength) {}

  Step step(const Tensor& theta, const StepContext& context) override {
    const NativeStep native = native_step(theta, context);
    // c = C'b at theta + s
    const auto support = context.constraints.draw(rows_, context.random.child("support"));
    const auto rows = support->linearise(native.parameters);
    const Tensor c = rows->apply_transposed(rows->residual());
    // s <- s - max(0, c's) c / |c|^2
    const Tensor rise = dot64(c, native.proposal.step);
    const Tensor share = (strength_ * rise / dot64(c, c)).masked_fill_(rise <= 0, 0);
    return {.parameters = native.parameters - c * share, .losses = native.losses};
  }

 private:
  int64_t rows_;
  double strength_;
};

}  // namespace

MethodMaker read_projection(const Settings& constants) {
  const int64_t rows = constants.integer("rows", 1024, {.min = 1, .max = 1 << 20});
  const double strength = read_strength(constants);
  return [=](at::Device /*device*/) { return std::make_unique<Projection>(rows, strength); };
}

}  // namespace residua

#include "equation/expression.hpp"

#include <numbers>

#include "core/random.hpp"
#include "equation/program.hpp"
#include "equation/scope.hpp"
#include "io/toml.hpp"
#include "tests/support/testing.hpp"

namespace residua::expression_test {
namespace {

const Parameters parameters = {{"nu", 0.7}};
constexpr Derivative u{0, {0, 0}};
constexpr Derivative u_x{0, {0, 1}};

Expression parse(const std::string& text) {
  Value root = parse_toml("fields = ['u']\nparameters.nu = 0.7", "test.toml");
  root["text"] = text;
  const Settings settings(root);
  return Scope(settings, {"t", "x"}).expression(settings, "text");
}

std::string refusal(const std::string& text) {
  return input_error([&] { parse(text); });
}

using Values = std::map<Derivative, Tensor>;

Tensor evaluate(const Expression& expression, const Tensor& points, const Values& values = {}) {
  const Program program({expression}, parameters);
  std::vector<Tensor> inputs;
  for (const Derivative& derivative : program.derivatives())
    inputs.push_back(values.at(derivative));
  return program(points, inputs)[0];
}

double at_x(const std::string& text, double x) {
  return evaluate(parse(text), at::tensor({0.0, x}).view({1, 2})).item<double>();
}

/// A text together with its value, which plain tensor operations give.
struct Sample {
  std::string text;
  Tensor value;
};

/// Random expressions in every operation of the language, each kept within its domain.
class Sampler {
 public:
  Sampler(const RandomStream& random, std::vector<Sample> leaves)
      : random_(random), leaves_(std::move(leaves)) {
    for (const double number : {0.7, 2.0, -1.5, 1.0}) {
      leaves_.push_back({number == 0.7 ? "nu" : std::format("({})", number),
                         at::full_like(leaves_[0].value, number)});
    }
  }

  Sample draw(int depth) {
    if (depth == 0) return leaves_[random_.below(std::ssize(leaves_))];
    const auto [a, p] = draw(depth - 1);
    const auto [b, q] = draw(static_cast<int>(random_.below(depth)));
    const auto text = [&](std::string_view pattern) {
      return "(" + std::vformat(pattern, std::make_format_args(a, b)) + ")";
    };
    const Sample choices[] = {
        {text("{0} + {1}"), p + q},
        {text("{0} - {1}"), p - q},
        {text("{0}*{1}"), p * q},
        {text("-{0}*{1}*{0}"), -p * q * p},
        {text("{0}/(2 + sin({1}))"), p / (2 + q.sin())},
        {text("tanh({0})^5 - cos({1})**2"), p.tanh().pow(5) - q.cos().square()},
        {text("(1 + {0}^2)^-3"), (1 + p * p).pow(-3)},
        {text("(2*exp(erf({0})))^nu"), (2 * p.erf().exp()).pow(0.7)},
        {text("(1.5 + cos({0}))^atan({1})"), (1.5 + p.cos()).pow(q.atan())},
        {text("2^-sin({0})"), at::exp2(-p.sin())},
        {text("sqrt(-2*(cos({0}) - 2))"), (4 - 2 * p.cos()).sqrt()},
        {text("log(1 + {0}^2)"), (p * p).log1p()},
        {text("tan(sin({0})) + sinh(cos({1}))"), p.sin().tan() + q.cos().sinh()},
        {text("cosh(atan({0}))"), p.atan().cosh()},
        {text("abs({0} - 0.13)"), (p - 0.13).abs()},
        {text("sign({0} - 0.13)*{1}"), (p - 0.13).sign() * q},
        {text("min({0}, {1} + 0.13)"), at::minimum(p, q + 0.13)},
        {text("max({0}, {1} + 0.13)"), at::maximum(p, q + 0.13)},
        {text("where({0} >= 0.13, {1}, {0}^2)"), at::where(p >= 0.13, q, p * p)},
    };
    return choices[random_.below(std::ssize(choices))];
  }

 private:
  RandomStream random_;
  std::vector<Sample> leaves_;
};

double mismatch(const Tensor& found, const Tensor& expected) {
  return ((found - expected).abs() / (1 + expected.abs())).max().item<double>();
}

/// d sum(output) / d leaf, by autograd.
Tensor gradient(const Tensor& output, const Tensor& leaf) {
  leaf.mutable_grad().reset();
  (output.sum() + 0 * leaf.sum()).backward({}, /*retain_graph=*/true);
  return leaf.grad();
}

TEST(Expression, RandomOnesAndTheirPartialsMatchTensorOperationsAndAutograd) {
  RandomStream random(1);
  const Tensor points = random.normal({32, 2});
  const Values values = {{u, random.normal({32}).requires_grad_()},
                         {u_x, random.normal({32}).requires_grad_()}};
  Sampler sampler(random.child("texts"), {{"t", points.select(1, 0)},
                                          {"x", points.select(1, 1)},
                                          {"u", values.at(u)},
                                          {"u_x", values.at(u_x)}});
  for (int trial = 0; trial < 200; ++trial) {
    const Sample sample = sampler.draw(1 + trial % 4);
    SCOPED_TRACE(sample.text);
    const Expression expression = parse(sample.text);
    const Tensor found = evaluate(expression, points, values);
    EXPECT_LT(mismatch(found, sample.value), 1e-11);
    for (const auto& [derivative, leaf] : values) {
      const Tensor expected = gradient(sample.value, leaf);
      EXPECT_LT(mismatch(evaluate(expression.partial(derivative), points, values), expected),
                1e-10);
      EXPECT_LT(mismatch(gradient(found, leaf), expected), 1e-10);
    }
  }
}

TEST(Expression, DiffIsTheTotalDerivativeByFiniteDifferences) {
  const Tensor points = RandomStream(2).normal({8, 2});
  const auto field = [](const Tensor& at) {  // u = sin(t + 2 x)
    const Tensor phase = at.select(1, 0) + 2 * at.select(1, 1);
    return Values{{u, phase.sin()}, {u_x, 2 * phase.cos()}, {{0, {0, 2}}, -4 * phase.sin()}};
  };
  const auto sampler_at = [&](double shift) {
    const Tensor moved = points + at::tensor({0.0, shift});
    const Values values = field(moved);
    return Sampler(RandomStream(3),
                   {{"x", moved.select(1, 1)}, {"u", values.at(u)}, {"u_x", values.at(u_x)}});
  };
  constexpr double h = 1e-6;
  Sampler left = sampler_at(-h);
  Sampler right = sampler_at(h);
  for (int trial = 0; trial < 100; ++trial) {
    const Sample a = left.draw(1 + trial % 3);
    const Sample b = right.draw(1 + trial % 3);
    const Tensor found = evaluate(parse("diff(" + a.text + ", x)"), points, field(points));
    EXPECT_LT(mismatch(found, (b.value - a.value) / (2 * h)), 1e-6) << a.text;
  }
}

TEST(Expression, OperatorsBindAsInMathematics) {
  EXPECT_EQ(at_x("-x^2", 3), -9);
  EXPECT_EQ(at_x("2^x^2", 3), 512);
  EXPECT_EQ(at_x("x**-1", 4), 0.25);
  EXPECT_EQ(at_x("8/x/2 - 1 - -1", 4), 1);
  EXPECT_EQ(at_x("1/2*x", 3), 1.5);
  EXPECT_EQ(at_x(".5e1 + 2. + 1E\u22121*0", 0), 7);
  EXPECT_EQ(at_x("\u2212x\u00A0\u2013\n\t1", 2), -3);
  EXPECT_EQ(at_x("pi", 0), std::numbers::pi);
  EXPECT_EQ(at_x("diff(x^4, x, x)", 2), 48);
  EXPECT_EQ(at_x("diff(x^2.0, x) + diff(x^(nu + 1), x)", 0), 0);
}

TEST(Expression, SimplifyingKeepsValuesAtNegativeArguments) {
  for (const char* text : {"sqrt(x^2)", "(x^2)^0.5", "1/sqrt(x^-2)", "sqrt(-4*x)", "sqrt(4*x^2)/2",
                           "(-4*x)^0.5", "(x^4)^0.25", "exp(log(x^2)/2)", "(-x^3)^(1/3)",
                           "sqrt(x*(x + 2)*2)", "4/sqrt(-4/x)", "-diff(sqrt(x^2), x)*4"}) {
    EXPECT_NEAR(at_x(text, -4), 4, 1e-14) << text;
  }
}

TEST(Expression, ComparisonsDifferAtEquality) {
  for (const double x : {0.0, 1.0, 2.0}) {
    EXPECT_EQ(at_x("where(x < 1, 1, 0)", x), x < 1);
    EXPECT_EQ(at_x("where(x <= 1, 1, 0)", x), x <= 1);
    EXPECT_EQ(at_x("where(x > 1, 1, 0)", x), x > 1);
    EXPECT_EQ(at_x("where(x >= 1, 1, 0)", x), x >= 1);
    EXPECT_EQ(at_x("sign(x - 1)", x), x - 1);
  }
  EXPECT_EQ(at_x("where(x > 0, log(x), 5)", -1), 5);
  EXPECT_EQ(at_x("where(nu < 0, sqrt(-nu), 5)", 0), 5);
}

TEST(Expression, RefusesWithColumnAndCause) {
  const std::tuple<const char*, int, const char*> cases[] = {
      {"u & u", 3, "found `&`"},       {"u|u", 2, "found `|`"},
      {"~u", 1, "found `~`"},          {"u@2", 2, "found `@`"},
      {"2u", 2, "product with *"},     {"u_t = u", 5, "one side"},
      {"u<1", 2, "inside where"},      {"1 + sinn(u)", 5, "did you mean `sin`?"},
      {"sin(u,u)", 1, "one argument"}, {"max(u)", 1, "two arguments"},
      {"sin + 1", 1, "is a function"}, {"gamma(u)", 1, "unknown function"},
      {"u/0", 2, "divides by zero"},   {"u/(x - x)", 2, "divides by zero"},
      {"sqrt(-1)", 1, "no finite"},    {"log(0)", 1, "no finite"},
      {"9^9^9", 2, "no finite"},       {"(-2)^x", 5, "positive base"},
      {"1e999", 1, "not a number"},    {"oo", 1, "unknown name"},
      {"E", 1, "unknown name"},        {"I", 1, "unknown name"},
      {"nan", 1, "unknown name"},      {"(u", 3, "needs `)`"},
      {"u)", 2, "brackets"},           {"", 1, "the text ends"},
      {"0,5*u", 2, "with a point"},    {"\u2212\u03BD*u", 2, "found `\u03BD`"},
      {"diff(u, 2)", 9, "an axis"},    {"where(x, 1, 2)", 8, "comparison"},
  };
  for (const auto& [text, column, cause] : cases) {
    EXPECT_THAT(refusal(text),
                AllOf(HasSubstr(std::format("column {} of", column)), HasSubstr(cause)))
        << text;
  }
}

TEST(Expression, RefusesWhatWouldExhaustTheMachine) {
  EXPECT_THAT(refusal(std::string(10'000, '(')), HasSubstr("nests more than"));
  EXPECT_THAT(refusal(std::string(10'000, '-') + "u"), HasSubstr("nests more than"));
  EXPECT_THAT(refusal(std::string(1'000'000, ' ')), HasSubstr("longer than"));
  EXPECT_THAT(refusal("((((2*u)^999)^999)^999)^999"), HasSubstr("no finite"));
  EXPECT_THAT(refusal("((((u/2)^999)^999)^999)^999"), HasSubstr("no finite"));
  std::string derived = "diff(exp(sin(x*u)/cos(u_x))";
  std::string product = "u";
  for (int k = 1; k < 500; ++k) {
    derived += ", x";
    product += std::format("*(x + {})", k);
  }
  EXPECT_THAT(refusal(derived + ")"), HasSubstr("written out in full"));
  EXPECT_THAT(refusal(product), HasSubstr("factors"));
}

TEST(Expression, AnyTextIsRefusedOrEvaluates) {
  const std::vector<std::string> operands = {"u", "u_x", "x",     "nu",  "0",     "1",
                                             "2", "0.5", "1e300", "999", "1e-300"};
  const std::vector<std::string> forms = {
      "(#+#)",  "(#-#)",  "(#*#)",  "(#/#)",    "(#^#)",     "(-#)",           "sqrt(#)",
      "log(#)", "exp(#)", "abs(#)", "max(#,#)", "diff(#,x)", "where(#<=#,#,#)"};
  const std::string strays("&|~=<,._e()*\xE2\0", 14);
  RandomStream random(4);
  const auto any_of = [&](const auto& items) { return items[random.below(std::ssize(items))]; };
  const Tensor points = random.normal({2, 2});
  int accepted = 0;
  constexpr int trials = 4000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text = "#";
    for (int budget = trial % 10; text.find('#') != std::string::npos; --budget) {
      const std::size_t hole = random.below(2) ? text.find('#') : text.rfind('#');
      text.replace(hole, 1, any_of(budget > 0 ? forms : operands));
    }
    if (trial % 3 == 0) text[random.below(std::ssize(text))] = any_of(strays);
    SCOPED_TRACE(text);
    if (refusal(text) != "no error") continue;
    ++accepted;
    const Program program({parse(text)}, parameters);
    const std::vector<Tensor> values(program.derivatives().size(), points[0]);
    EXPECT_EQ(program(points, values)[0].sizes(), at::IntArrayRef{2});
  }
  EXPECT_GT(accepted, trials / 4);
  EXPECT_LT(accepted, trials * 3 / 4);
}

TEST(Program, KeepsTypeAndDeviceAndBroadcastsConstants) {
  const Program program({parse("nu"), parse("u^2*x + t")}, parameters);
  // The meta device has no data, so reading back or mixing in a host tensor would throw.
  for (const at::Device device : {at::kCPU, at::kMeta}) {
    const Tensor points = at::ones({5, 2}, at::TensorOptions(device).dtype(at::kFloat));
    for (const Tensor& output : program(points, {points.select(1, 0)})) {
      EXPECT_EQ(output.sizes(), at::IntArrayRef{5});
      EXPECT_EQ(output.scalar_type(), at::kFloat);
      EXPECT_EQ(output.device(), device);
    }
  }
}

TEST(Program, RoundsTheSameWhateverTheOrderOfTerms) {
  const Tensor points = RandomStream(5).normal({256, 2});
  std::string forward = "0";
  std::string backward = "0";
  for (int k = 1; k <= 30; ++k) {
    forward += std::format(" + sin({}*x)", k);
    backward += std::format(" + sin({}*x)", 31 - k);
  }
  EXPECT_TRUE(evaluate(parse(forward), points).equal(evaluate(parse(backward), points)));
}

TEST(FluxForm, ExpandsToTheExpression) {
  const RandomStream random(0);
  const Tensor points = random.child("points").uniform({20, 2});
  for (const char* text :
       {"u_t - diff((1 + x^2)*u_x, x)", "(2 + diff(x*u, x))*(u - diff(u^2, t))/(3 + x)",
        "where(x < 0.5, -diff(u*u_x, x), 2*diff(diff(x*u, x), x))", "sin(diff(x*u, x))"}) {
    const Expression expression = parse(text);
    const FluxForm form = expression.flux_form();
    Expression sum = form.rest;
    for (const Divergence& term : form.divergences) {
      sum = sum + term.factor * term.flux.along(term.axis);
    }
    Values values;
    for (int64_t drawn = 0; const Derivative& derivative : expression.derivatives()) {
      values[derivative] = random.child(drawn++).uniform({20});
    }
    EXPECT_TRUE(at::allclose(evaluate(sum, points, values), evaluate(expression, points, values)))
        << text;
  }
}

TEST(FluxForm, KeepsAStepWhoseDerivativeVanishes) {
  const FluxForm form = parse("u_xx - 3*diff(where(x < 0.5, 1, 0), x)").flux_form();
  ASSERT_EQ(form.divergences.size(), 1);
  const Divergence& load = form.divergences.front();
  const Tensor points = at::tensor({0.0, 0.25, 0.0, 0.75}).view({2, 2});
  EXPECT_EQ(load.axis, 1);
  EXPECT_TRUE(at::allclose(evaluate(load.factor * load.flux, points), at::tensor({-3.0, 0.0})));
}

}  // namespace
}  // namespace residua::expression_test

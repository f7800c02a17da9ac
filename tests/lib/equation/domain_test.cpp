#include "equation/domain.hpp"

#include <gmock/gmock.h>
#include <omp.h>

#include <cstdlib>
#include <numbers>

#include "equation/conditions.hpp"
#include "equation/exact.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/regions.hpp"
#include "equation/singularities.hpp"
#include "tests/lib/equation/problems.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using std::numbers::pi;

Problem laplace_with(const std::string& changes, const Path& file = "plate.toml") {
  Value settings = parse_toml("fields = ['u']\nequations.pde = 'u_xx + u_yy'", file);
  settings.merge(parse_toml(changes, file));
  return read_problem(Settings(settings));
}

const std::string rectangle = "domain.x = [0, 4]\ndomain.y = [0, 2]\n";
const std::string channel = rectangle + R"(domain.shape = "box - step - pillar"
shapes.step = { kind = "box", x = [0, 2], y = [1, 2] }
shapes.pillar = { kind = "disk", center = [3, 1], radius = 0.2 }
)";

double mean_of(const Tensor& values) { return values.to(at::kDouble).mean().item<double>(); }
double largest_of(const Tensor& values) { return values.abs().max().item<double>(); }

/// By the divergence theorem, which holds only if facets are all there and face outwards.
double enclosed_by(const Mesh& mesh) {
  const Quadrature rule = facet_quadrature(mesh, at::arange(mesh.facets.size(0)), 3);
  return (rule.points * rule.normals).sum(1).dot(rule.weights).item<double>() / mesh.dimension();
}

TEST(Shapes, HaveTheirMeasuresSidesAndCorners) {
  const Problem problem = laplace_with(channel);
  const Geometry& geometry = *problem.geometry;
  EXPECT_NEAR(geometry.measure(), 6 - 0.04 * pi, 1e-6);
  const std::map<std::string, double> lengths{{"x_min", 1}, {"x_max", 2}, {"y_min", 4},
                                              {"y_max", 2}, {"step", 3},  {"pillar", 0.4 * pi}};
  ASSERT_EQ(sides_of(problem).size(), lengths.size());
  for (const Side& side : sides_of(problem)) {
    EXPECT_NEAR(geometry.boundary_measure({*part_of(side, geometry)}),
                lengths.at(written(side, problem)), 1e-6);
  }
  // Inside, in the hole, on the step, and where the step's edge lies on the box's.
  const Tensor points = at::tensor({1.0, 0.5, 3.0, 1.1, 2.0, 1.5, 0.0, 1.5}).view({4, 2});
  EXPECT_TRUE(in_domain(problem, points).equal(at::tensor({1, 0, 1, 0}) > 0));
  const auto is_re_entrant = [](const Corner& corner) { return corner.angle > pi; };
  ASSERT_EQ(std::ranges::count_if(geometry.corners(), is_re_entrant), 1);
  const Corner corner = *std::ranges::find_if(geometry.corners(), is_re_entrant);
  EXPECT_NEAR(std::hypot(corner.at[0] - 2, corner.at[1] - 1), 0, 1e-12);
  EXPECT_NEAR(corner.angle, 1.5 * pi, 1e-12);
  ASSERT_EQ(geometry.holes().size(), 1);
  EXPECT_NEAR(geometry.holes()[0].radius, 0.2, 1e-3);
}

TEST(Shapes, CombineInAnyUnits) {
  const Problem problem = laplace_with(R"toml(domain.x = [0, 4e-9]
    domain.y = [0, 4e-9]
    domain.shape = "(egg + dart) * box - gone"
    [shapes]
    egg = { kind = "ellipse", center = [0, 2e-9], radii = [0.5e-9, 1e-9], angle = 30 }
    dart = { kind = "polygon", vertices = [[2e-9, 0], [3e-9, 3e-9], [4e-9, 0], [3e-9, 1e-9]] }
    gone = { kind = "box", x = [3e-9, 5e-9] })toml");
  EXPECT_NEAR(problem.geometry->measure() * 1e18, pi / 4 + 1, 1e-5);
}

TEST(Shapes, FillSpace) {
  const Problem problem = laplace_with(rectangle + R"(domain.z = [0, 2]
    domain.shape = "box - bubble - bore"
    shapes.bubble = { kind = "ball", center = [1, 1, 1], radius = 0.6 }
    shapes.bore = { kind = "cylinder", start = [3, 1, -1], end = [3, 1, 1], radius = 0.5 })");
  const Geometry& geometry = *problem.geometry;
  const double volume = 16 - 0.288 * pi - 0.25 * pi;
  EXPECT_NEAR(geometry.measure(), volume, 5e-4);
  EXPECT_NEAR(enclosed_by(geometry.base_mesh()), volume, 5e-4);
  EXPECT_NEAR(geometry.boundary_measure({7}), 1.25 * pi, 5e-4);
  const Tensor on_ball = geometry.points_on({6}, 500, RandomStream(0));
  EXPECT_LT(largest_of(geometry.normals(on_ball) + (on_ball - 1) / 0.6), 1e-12);
}

TEST(Shapes, AreSampledUniformlyWhereTheyAreThin) {
  const Problem problem = laplace_with(R"(domain = { x = [-1, 1], y = [-1, 1], shape = "a - b" }
    shapes.a = { kind = "disk", center = [0, 0], radius = 1 }
    shapes.b = { kind = "disk", center = [0, 0], radius = 0.998 })");
  const Tensor points = Place(problem).probes(20000);
  const Tensor depths = (1 - points.norm(2, 1)) / 0.002;
  EXPECT_GE(depths.min().item<double>(), 0);
  EXPECT_LE(depths.max().item<double>(), 1);
  EXPECT_NEAR(mean_of(depths < 0.25), 0.25, 0.015);
  EXPECT_NEAR(mean_of(points.select(1, 0) > 0.5), 1.0 / 3, 0.01);
  const Tensor on_rim = probe_points(problem, sides_named("a", problem));
  EXPECT_LT(largest_of(on_rim.norm(2, 1) - 1), 1e-14);
  EXPECT_NEAR(mean_of(on_rim.select(1, 1) > 0.5), 1.0 / 3, 0.01);
  EXPECT_GE(grid_points_in_domain(problem).size(0), 2048);
}

TEST(Meshes, AreGradedAndRefinedAndLeaveTheProcessAlone) {
  const Problem problem = laplace_with(channel + "shapes.layer = { kind = 'box', x = [3, 4] }");
  const std::string path = std::getenv("PATH");
  const int threads = omp_get_max_threads();
  const MeshRequest request{.size = 0.4, .corner_ratio = 0.01};
  const Mesh mesh = problem.geometry->mesh(request);
  EXPECT_EQ(std::getenv("PATH"), path);
  EXPECT_EQ(omp_get_max_threads(), threads);
  EXPECT_TRUE(mesh.nodes.equal(problem.geometry->mesh(request).nodes));
  const Tensor distances = (mesh.nodes - at::tensor({2.0, 1.0})).norm(2, 1);
  EXPECT_GT((distances < 0.01).sum().item<int64_t>(), 5);
  for (const Mesh& one : {mesh, subdivided(mesh)}) {
    EXPECT_NEAR(enclosed_by(one), 6 - 0.04 * pi, 1e-4);
    const Quadrature layer = cell_quadrature(one, one.region_cells[2], 3);
    EXPECT_NEAR(layer.weights.sum().item<double>(), 2 - 0.02 * pi, 1e-4);
    const Quadrature step = facet_quadrature(one, one.part_facets[4], 2);
    EXPECT_NEAR(step.points.select(1, 0).square().dot(step.weights).item<double>(), 20.0 / 3,
                1e-12);
  }
}

/// The unit square as a left and a right half, of which only the ends are named.
const std::string two_halves = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
3
1 1 "hot end"
1 2 "cold"
2 3 "steel"
$EndPhysicalNames
$Nodes
6
1 0 0 0
2 0.5 0 0
3 1 0 0
4 0 1 0
5 0.5 1 0
6 1 1 0
$EndNodes
$Elements
6
1 1 2 1 1 1 4
2 1 2 2 2 3 6
3 2 2 3 1 1 2 5
4 2 2 3 1 1 4 5
5 2 2 4 2 2 3 6
6 2 2 4 2 2 6 5
$EndElements
)";

TEST(Meshes, NameSidesAndRegionsByTheirGroups) {
  const ScratchFolder folder;
  folder.write("part.msh", two_halves);
  const Path ran = folder.path() / "ran";
  folder.write("part.msh.opt", std::format("Printf(\"ran\") > \"{}\";\n", ran.string()));
  const Problem problem = laplace_with(R"toml(domain.mesh = "part.msh"
    define.k = "where(inside(steel), 4, 1)"
    equations.pde = "diff(k*u_x, x) + diff(k*u_y, y)"
    boundary = [{ sides = ["hot end", "cold"], residual = "u - x" }])toml",
                                       folder.path() / "plate.toml");
  EXPECT_FALSE(exists(ran));
  EXPECT_THAT(names_of(problem.axes), ElementsAre("x", "y"));
  EXPECT_NEAR(enclosed_by(problem.geometry->base_mesh()), 1, 1e-14);
  EXPECT_THAT(omissions(problem), ElementsAre(HasSubstr("u on y_min"), HasSubstr("u on y_max")));
  const Regions regions = find_regions(problem, false);
  ASSERT_EQ(regions.interfaces.size(), 1);
  const Tensor between = Locus(regions.map, regions.interfaces[0], problem.axes).probes();
  EXPECT_LT(largest_of(between.select(1, 0) - 0.5), 1e-9);
}

TEST(Meshes, ThatAreNoneAreRefused) {
  const ScratchFolder folder;
  const Path ran = folder.path() / "ran";
  const auto refusal_of = [&](const std::string& text) {
    folder.write("part.msh", text);
    return input_error([&] { laplace_with("domain.mesh = 'part.msh'", folder.path() / "a.toml"); });
  };
  const auto with = [](const std::string& from, const std::string& to) {
    return std::string(two_halves).replace(two_halves.find(from), from.size(), to);
  };
  EXPECT_THAT(refusal_of(std::format("Printf(\"ran\") > \"{}\";\n", ran.string())),
              HasSubstr("does not start with $MeshFormat"));
  EXPECT_FALSE(exists(ran));
  EXPECT_THAT(refusal_of(""), HasSubstr("does not start with $MeshFormat"));
  EXPECT_THAT(refusal_of(two_halves.substr(0, 250)), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(with("2 6 5\n", "2 6 55\n")), HasSubstr("Gmsh failed"));
  EXPECT_THAT(refusal_of(with("6 2 2 4 2 2 6 5", "6 3 2 4 2 2 3 6 5")),
              HasSubstr("not all triangles"));
  EXPECT_THAT(refusal_of(with("6 1 1 0", "6 1 1 1")), HasSubstr("does not lie in a plane"));
  EXPECT_EQ(refusal_of("\xEF\xBB\xBF" + with("8\n", "8\r\n")), "no error");
}

TEST(Normals, PointOutOfTheDomain) {
  const Problem problem = laplace_with(channel + R"toml(
    define.k = "where(inside(pillar), 400, 1.4)"
    exact.u = "x^2 - y^2"
    [[boundary]]
    sides = ["pillar"]
    residual = "k*dn(u) + 1.4*(2*x*(x - 3) - 2*y*(y - 1))/0.2"
    [[boundary]]
    sides = ["step", "box"]
    residual = "dn(u) - 2*x*normal_x + 2*y*normal_y"
    [[boundary]]
    sides = ["step"]
    where = "y > 1.01 and normal_x < 0"
    residual = "dn(u) + 4")toml");
  EXPECT_THAT(try_exact(problem).faults(1e-10), testing::IsEmpty());
}

TEST(Normals, OfAPlainBoxAreNumbers) {
  const Problem problem =
      laplace_with(rectangle +
                   "boundary = [{ name = 'w', sides = 'box', residual = 'dn(u) + u' }]\n"
                   "weights.w = 3");
  EXPECT_TRUE(is_plain_box(problem));
  ASSERT_THAT(names_of(problem.families),
              ElementsAre("pde", "w_x_min", "w_x_max", "w_y_min", "w_y_max"));
  EXPECT_EQ(problem.families[3].weight, 3);
  EXPECT_EQ(written(problem.families[3].residual.partial({.orders = {0, 1}}), problem), "-1");
}

TEST(Conditions, OnPartOfASideLeaveTheRestNamed) {
  const std::string others = "boundary = [{ sides = ['x_min', 'y_min', 'y_max'], residual = 'u' },";
  const std::string middle = "{ sides = 'x_max', where = '0.5 < y <= 1.5', residual = 'u - 1' }";
  EXPECT_THAT(omissions(laplace_with(channel + others + middle + "]")),
              ElementsAre(HasSubstr("part of x_max (x = 4"), HasSubstr("u on step"),
                          HasSubstr("u on pillar")));
  EXPECT_THAT(omissions(laplace_with(rectangle + others + middle + "]")),
              ElementsAre(HasSubstr("part of x_max")));
  const Problem covered =
      laplace_with(rectangle + others + middle +
                   ", { sides = 'x_max', where = 'y <= 0.5 or y > 1.5', residual = 'u_x' }]");
  EXPECT_THAT(omissions(covered), testing::IsEmpty());
  EXPECT_LE(largest_of(probe_points(covered.families[2], covered).select(1, 1) - 1), 0.5);
  // Where the kind of condition changes, and not in the box's right angles.
  EXPECT_EQ(boundary_features(covered).layers.size(), 2);
}

TEST(BoundaryFeatures, AreHarmonicThroughoutTheDomain) {
  const Problem problem = laplace_with(channel);
  const Tensor points = probe_points(problem);
  const std::vector<Expression> inputs = boundary_features(problem).inputs;
  ASSERT_GE(inputs.size(), 3);
  for (const Expression& input : inputs) {
    EXPECT_LT(largest_of(values_at(input.along({2, 0}) + input.along({0, 2}), {}, points)), 1e-9);
  }
}

TEST(Shapes, ThatMakeNoDomainAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"domain.shape = 'box - pilar'", "did you mean `pillar`"},
      {"domain.shape = 'box - (step'", "needs `)`"},
      {"domain.shape = 'pillar - box'", "the domain is empty"},
      {"domain.shape = 'box + pillar'\nshapes.pillar.radius = 1.5", "beyond the bounds"},
      {"shapes.pillar.radius = -1", "a length of -1"},
      {"shapes.pillar.centre = [1, 1]", "a disk has the keys center, radius"},
      {"shapes.bow = { kind = 'polygon', vertices = [[0, 0], [1, 1], [1, 0], [0, 2]] }", "crosses"},
      {"equations.pde = 'dn(u)'", "only on a side"},
      {"define.k = 'inside(pilar)'", "did you mean `pillar`"},
      {"domain.shape = 'box'\nboundary = [{ sides = 'pillar', residual = 'u' }]", "no part of"},
      {"boundary = [{ sides = 'step', where = 'y > 3', residual = 'u' }]", "holds nowhere"},
      {"boundary = [{ sides = 'step', where = 'u > 3', residual = 'u' }]", "depends on a field"},
      {"boundary = [{ sides = 'step', where = 'y', residual = 'u' }]", "compares nothing"}};
  for (const auto& [changes, message] : cases) {
    Value settings = parse_toml("fields = ['u']\nequations.pde = 'u_xx'\n" + channel, "a.toml");
    settings.merge(parse_toml(changes, "a.toml"));
    EXPECT_THAT(input_error([&] { read_problem(Settings(settings)); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace residua

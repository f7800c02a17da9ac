#include "equation/domain_reader.hpp"

#include <algorithm>
#include <format>
#include <mutex>
#include <numbers>

#include "equation/axes_reader.hpp"
#include "equation/domain.hpp"
#include "equation/parser.hpp"
#include "geometry/msh_file.hpp"
#include "geometry/solid.hpp"
#include "io/attachments.hpp"

namespace residua {
namespace {

constexpr std::size_t most_shapes = 200;
constexpr std::size_t most_vertices = 2000;
/// As shares of the frame's extent: OpenCASCADE merges what is closer than a few 1e-7.
constexpr double least_shape = 1e-5;
constexpr double farthest_shape = 1e4;

/// Reads one entry of [shapes].
class SolidReader {
 public:
  SolidReader(Settings table, const Frame& frame, Scope& scope)
      : table_(std::move(table)), frame_(frame), scope_(scope) {}

  Solid read() const {
    const std::vector<std::string> kinds =
        frame_.dimension() == 2 ? std::vector<std::string>{"box", "disk", "ellipse", "polygon"}
                                : std::vector<std::string>{"box", "ball", "cylinder"};
    if (!table_.has("kind")) throw table_.error("kind", "is missing", "give one of " + join(kinds));
    const std::string kind = table_.choice("kind", "box", kinds);
    if (kind == "box") return box();
    if (kind == "polygon") return polygon();
    if (kind == "cylinder") return cylinder();
    if (kind == "ellipse") return ellipse();
    expect_keys({"center", "radius"});
    const double radius = length("radius", given("radius"));
    return kind == "ball" ? Solid::ball(point("center"), radius)
                          : Solid::ellipse(point("center"), radius, radius, 0);
  }

 private:
  void expect_keys(const std::vector<std::string>& keys) const {
    for (const std::string& key : table_.keys()) {
      if (key == "kind" || std::ranges::count(keys, key) > 0) continue;
      throw table_.error(key, "unknown key",
                         std::format("a {} has the keys {}", table_.text("kind", ""), join(keys)));
    }
  }

  const Value& given(const std::string& key) const {
    const Value* value = table_.raw(key);
    if (!value) throw table_.error(key, "is missing", "give it, as docs/geometry.md shows");
    return *value;
  }

  const Value::Array& items(const std::string& key, const Value& value, int count) const {
    if (!value.is<Value::Array>() || std::ssize(value.as<Value::Array>()) != count) {
      throw table_.error(key, "found " + describe(value),
                         std::format("write a list of {} numbers", count));
    }
    return value.as<Value::Array>();
  }

  double checked_length(const std::string& key, double size) const {
    const double extent = frame_.extent();
    if (size >= least_shape * extent && size <= farthest_shape * extent) return size;
    throw table_.error(key, std::format("it gives a length of {:g}", size),
                       std::format("in this domain, keep lengths from {:g} to {:g}",
                                   least_shape * extent, farthest_shape * extent));
  }

  double length(const std::string& key, const Value& value) const {
    return checked_length(key, scope_.constant(table_, key, value));
  }

  double coordinate(const std::string& key, const Value& value, int k) const {
    const double x = scope_.constant(table_, key, value);
    if (std::abs(x - frame_.lower[k]) <= farthest_shape * frame_.extent()) return x;
    throw table_.error(key, std::format("{:g} is far from the domain", x), "check its units");
  }

  Vec3 point(const std::string& key, const Value& value) const {
    const Value::Array& list = items(key, value, frame_.dimension());
    Vec3 p;
    for (int k = 0; k < frame_.dimension(); ++k) p[k] = coordinate(key, list[k], k);
    return p;
  }
  Vec3 point(const std::string& key) const { return point(key, given(key)); }

  Solid box() const {
    expect_keys(frame_.names);
    Vec3 lower = frame_.corner(false);
    Vec3 upper = frame_.corner(true);
    for (int k = 0; k < frame_.dimension(); ++k) {
      const std::string& key = frame_.names[k];
      if (!table_.has(key)) continue;
      const Value::Array& ends = items(key, given(key), 2);
      lower[k] = coordinate(key, ends[0], k);
      upper[k] = coordinate(key, ends[1], k);
      checked_length(key, upper[k] - lower[k]);
    }
    return Solid::box(lower, upper, frame_.dimension());
  }

  Solid ellipse() const {
    expect_keys({"center", "radii", "angle"});
    const Value::Array& radii = items("radii", given("radii"), 2);
    const double degrees =
        table_.has("angle") ? scope_.constant(table_, "angle", given("angle")) : 0;
    return Solid::ellipse(point("center"), length("radii", radii[0]), length("radii", radii[1]),
                          degrees * std::numbers::pi / 180);
  }

  Solid polygon() const {
    expect_keys({"vertices"});
    const Value& list = given("vertices");
    if (!list.is<Value::Array>() || list.as<Value::Array>().size() < 3 ||
        list.as<Value::Array>().size() > most_vertices) {
      throw table_.error("vertices", std::format("it is no list of 3 to {} points", most_vertices),
                         "write vertices = [[0, 0], [1, 0], [0, 1]], or give a mesh");
    }
    std::vector<Vec3> vertices;
    for (const Value& item : list.as<Value::Array>()) vertices.push_back(point("vertices", item));
    if (norm(vertices.back() - vertices.front()) < frame_.rounding()) vertices.pop_back();
    for (std::size_t k = 0; k < vertices.size(); ++k) {
      checked_length("vertices", norm(vertices[k] - vertices[(k + 1) % vertices.size()]));
    }
    if (crosses_itself(vertices)) {
      throw table_.error("vertices", "the outline crosses or touches itself, or encloses nothing",
                         "list the vertices in their order around it");
    }
    return Solid::polygon(vertices);
  }

  Solid cylinder() const {
    expect_keys({"start", "end", "radius"});
    const Vec3 start = point("start");
    const Vec3 end = point("end");
    checked_length("end", norm(end - start));
    return Solid::cylinder(start, end, length("radius", given("radius")));
  }

  Settings table_;
  const Frame& frame_;
  Scope& scope_;
};

/// Reads sum = product {("+" | "-") product}, product = atom {"*" atom}, atom = name | "(" sum ")".
class BooleanParser {
 public:
  BooleanParser(const Settings& domain, std::vector<std::string> names)
      : domain_(domain), text_(domain.text("shape", "box")), names_(std::move(names)) {}

  BooleanTree whole() {
    BooleanTree tree = chain("+-");
    if (peek() != '\0') throw fault("+, - or *");
    return tree;
  }

 private:
  BooleanTree chain(std::string_view operations) {
    const auto operand = [&] { return operations == "*" ? atom() : chain("*"); };
    BooleanTree tree = operand();
    while (operations.find(peek()) != std::string_view::npos) {
      BooleanTree joined{.operation = text_[position_++]};
      joined.operands.push_back(std::move(tree));
      joined.operands.push_back(operand());
      tree = std::move(joined);
    }
    return tree;
  }

  BooleanTree atom() {
    if (++atoms_ > 3 * most_shapes) {
      throw domain_.error("shape", std::format("it has over {} parts", 3 * most_shapes),
                          "give a mesh");
    }
    if (peek() == '(') {
      ++position_;
      BooleanTree inner = chain("+-");
      if (peek() != ')') throw fault("`)`");
      ++position_;
      return inner;
    }
    const std::size_t end = std::min(text_.find_first_of("+-*() \t\r\n", position_), text_.size());
    if (end == position_) throw fault("the name of a shape");
    const std::string name = text_.substr(position_, end - position_);
    position_ = end;
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) {
      throw domain_.error("shape", "`" + name + "` is not in [shapes]", suggest(name, names_));
    }
    return {.solid = static_cast<int>(found - names_.begin())};
  }

  char peek() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return text_[position_];
  }

  InputError fault(const std::string& wanted) const {
    return domain_.error("shape", std::format("it needs {} at column {}", wanted, position_ + 1),
                         "join shapes by + (union), - (difference) and * (intersection)");
  }

  Settings domain_;
  std::string text_;
  std::vector<std::string> names_;
  std::size_t position_ = 0;
  std::size_t atoms_ = 0;
};

SolidModel read_solids(const Settings& root, const Frame& frame, Scope& scope) {
  SolidModel model{{Solid::box(frame.corner(false), frame.corner(true), frame.dimension())}};
  model.solids.front().name = "box";
  const Settings shapes = root.has("shapes") ? root.table("shapes") : Settings();
  if (shapes.keys().size() > most_shapes) {
    throw root.error("shapes", std::format("there are over {}", most_shapes), "give a mesh");
  }
  for (const std::string& name : shapes.keys()) {
    const bool is_face = name.size() == 5 && (name.ends_with("_min") || name.ends_with("_max"));
    if (!is_name(name) || name == "box" || is_face) {
      throw shapes.error(name, "this cannot name a shape",
                         "use plain letters, digits and _, and neither `box` nor a face's name");
    }
    model.solids.push_back(SolidReader(shapes.table(name), frame, scope).read());
    model.solids.back().name = name;
  }
  model.domain = BooleanParser(root.table("domain"), names_of(model.solids)).whole();
  return model;
}

/// What `make` gives, with its failures placed at a key.
auto placed_at(const Settings& table, const std::string& key, const auto& make) {
  try {
    return make();
  } catch (const InputError& failure) {
    throw table.error(key, failure.fault().cause, failure.fault().remedy);
  }
}

NamedMesh read_mesh(const Settings& domain) {
  // A study or a ranking reads one problem many times.
  static std::mutex mutex;
  static std::pair<std::string, NamedMesh> last;
  const std::string bytes = attached_bytes(domain, "mesh");
  const std::lock_guard lock(mutex);
  if (bytes.empty() || last.first != bytes) {
    last = {bytes, placed_at(domain, "mesh", [&] { return read_msh(bytes); })};
  }
  return last.second;
}

Frame read_frame(const Settings& domain, const std::vector<std::string>& axes, const Tensor& nodes,
                 Scope& scope) {
  Frame frame{.axes = geometry_axes(axes)};
  const std::string key = nodes.defined() ? "mesh" : "shape";
  if (frame.axes.empty() || (nodes.defined() && nodes.size(1) != frame.dimension())) {
    throw domain.error(
        key,
        std::format("it needs {} axes in space, but [domain] has {}",
                    nodes.defined() ? std::to_string(nodes.size(1)) : "2 or 3", join(axes)),
        "give bounds for x and y, or x, y and z; with a mesh, they may all be left out");
  }
  for (int k = 0; k < frame.dimension(); ++k) {
    const std::string& name = axes[frame.axes[k]];
    const Axis axis = domain.has(name) ? read_interval(domain, name, scope)
                                       : Axis{.min = nodes.select(1, k).min().item<double>(),
                                              .max = nodes.select(1, k).max().item<double>()};
    frame.names.push_back(name);
    frame.lower.push_back(axis.min);
    frame.upper.push_back(axis.max);
  }
  return frame;
}

}  // namespace

std::vector<std::string> mesh_axis_names(const Settings& domain) {
  if (!domain.has("mesh")) return {};
  std::vector<std::string> names{"x", "y", "z"};
  names.resize(read_mesh(domain).mesh.dimension());
  return names;
}

std::shared_ptr<const Geometry> read_geometry(const Settings& root,
                                              const std::vector<std::string>& axes, Scope& scope) {
  const Settings domain = root.table("domain");
  const bool has_shapes = domain.has("shape") || root.has("shapes");
  if (domain.has("mesh")) {
    if (has_shapes) {
      throw domain.error("mesh", "the problem has both a mesh and shapes",
                         "remove one of them; a mesh's physical groups name its sides and regions");
    }
    NamedMesh given = read_mesh(domain);
    const Frame frame = read_frame(domain, axes, given.mesh.nodes, scope);
    const std::string checksum = describe(domain.resolved().at("contents"));
    return placed_at(domain, "mesh", [&] {
      return std::make_shared<const Geometry>(frame, std::move(given), checksum);
    });
  }
  for (const char* key : {"sha256", "contents"}) {
    if (domain.has(key)) throw domain.error(key, "there is no mesh for it", "remove this key");
  }
  if (!has_shapes) return nullptr;
  const Frame frame = read_frame(domain, axes, {}, scope);
  const SolidModel model = read_solids(root, frame, scope);
  if (model.solids.size() == 1 && model.domain.operands.empty()) return nullptr;
  return placed_at(domain, "shape", [&] { return std::make_shared<const Geometry>(frame, model); });
}

}  // namespace residua

#include "jobs/import/arranged_array.hpp"

#include <algorithm>
#include <sstream>

#include "jobs/ranking/axis_order.hpp"

namespace residua {
namespace {

/// The stored axes in the order of `axes`, without time if it is absent, and then the dropped ones.
struct Arrangement {
  std::vector<int64_t> order{};
  std::vector<int64_t> shape{};
};

/// `said` has an entry for each stored axis, which may be empty. Nothing if they cannot be `axes`,
/// or do not end in `last_extents`.
std::optional<Arrangement> arrange(at::IntArrayRef stored, const AxisNames& said, AxisNames axes,
                                   at::IntArrayRef last_extents) {
  auto cases = std::ranges::find(said, "case");
  if (cases == said.end()) cases = std::ranges::find(said, "");
  // One number for each case may come as a row, as MATLAB's vectors do.
  if (axes.size() == 1 && said == AxisNames{"", ""} && stored.front() == 1) ++cases;
  std::vector<int64_t> kept;
  std::vector<int64_t> dropped;
  AxisNames kept_names;
  for (int64_t i = 0; i < std::ssize(stored); ++i) {
    const bool is_kept = stored[i] != 1 || i == cases - said.begin();
    (is_kept ? kept : dropped).push_back(i);
    if (is_kept) kept_names.push_back(said[i]);
  }
  const bool lacks_time = kept.size() < axes.size() && std::erase(axes, "time") > 0;
  if (kept.size() != axes.size()) return {};

  Arrangement found;
  for (const int64_t place : settle_order(kept_names, axes)) {
    found.order.push_back(kept[place]);
    found.shape.push_back(stored[kept[place]]);
  }
  if (found.order.empty() || std::ranges::count(found.shape, 0) > 0) return {};
  found.order.insert(found.order.end(), dropped.begin(), dropped.end());
  if (lacks_time) found.shape.insert(found.shape.begin() + 1, 1);
  if (!std::equal(last_extents.rbegin(), last_extents.rend(), found.shape.rbegin())) return {};
  return found;
}

/// An order of the stored axes under which their sizes would fit, as an example for `--axes`.
AxisNames fitting_order(at::IntArrayRef stored, const AxisNames& axes,
                        at::IntArrayRef last_extents) {
  AxisNames said = axes;
  if (stored.size() < said.size()) std::erase(said, "time");
  if (stored.size() > said.size() && said.back() != "field") said.emplace_back("field");
  if (stored.size() != said.size() || last_extents.empty()) return {};
  std::sort(said.begin() + 1, said.end());
  do {
    if (arrange(stored, said, axes, last_extents)) return said;
  } while (std::next_permutation(said.begin() + 1, said.end()));
  return {};
}

InputError misfit(const StoredArray& array, const AxisNames& said, const StatedAxes& stated,
                  const AxisNames& axes, at::IntArrayRef last_extents) {
  std::string cause = "shape is " + describe(array.shape);
  if (std::ranges::count(said, "") < std::ssize(said)) cause += " as " + describe_axes(said);
  cause += std::format(", but `{}` needs the axes {}", stated.subject, describe_axes(axes));
  if (!last_extents.empty()) cause += ", ending in the inputs' " + describe(last_extents);

  if (const AxisNames order = fitting_order(array.shape, axes, last_extents); !order.empty()) {
    return array.error(cause, std::format("state the order of its axes; the sizes would fit --axes "
                                          "{}={}",
                                          stated.subject, join(order, ",")));
  }
  return array.error(cause, std::format("store those axes, the first even for one case, on the "
                                        "inputs' grid; state another order with --axes {}=AXES",
                                        stated.subject));
}

}  // namespace

ArrangedArray::ArrangedArray(StoredArray stored, const StatedAxes& stated, const AxisNames& axes,
                             at::IntArrayRef last_extents)
    : stored_(std::move(stored)) {
  AxisNames said = stated.order.empty() ? stored_.labels : stated.order;
  if (said.empty()) said.resize(stored_.shape.size());
  if (said.size() != stored_.shape.size()) {
    throw stored_.error(std::format("shape is {}, but --axes names {} axes, {}",
                                    describe(stored_.shape), said.size(), describe_axes(said)),
                        std::format("name each of its axes, in --axes {}=AXES", stated.subject));
  }
  const std::optional<Arrangement> found = arrange(stored_.shape, said, axes, last_extents);
  if (!found) throw misfit(stored_, said, stated, axes, last_extents);
  order_ = found->order;
  shape_ = found->shape;
}

Tensor ArrangedArray::read(int64_t index) const {
  const int64_t case_axis = order_.front();
  const Tensor entry = stored_.read_slice(case_axis, index).unsqueeze(case_axis);
  return entry.permute(order_).reshape(at::IntArrayRef(shape_).slice(1));
}

Tensor ArrangedArray::read(int64_t first, int64_t count) const {
  if (stored_.whole.defined()) {
    return widened(stored_.whole.permute(order_).reshape(shape_).narrow(0, first, count));
  }
  std::vector<Tensor> entries(count);
  for (int64_t i = 0; i < count; ++i) entries[i] = read(first + i);
  return at::stack(entries);
}

AxisNames parse_axes(const std::string& text, const std::string& flag) {
  const auto refuse = [&](std::string cause) {
    return InputError({.place = flag + " " + text,
                       .cause = std::move(cause),
                       .remedy = "list the stored axes in order, as in case,field,x,time"});
  };
  AxisNames axes;
  std::istringstream words(text);
  for (std::string word; std::getline(words, word, ',');) {
    const std::string axis = axis_meant_by(word);
    if (axis.empty())
      throw refuse("`" + word + "` is none of case, time, x, y, z, point and field");
    if (std::ranges::count(axes, axis) > 0) throw refuse("names the " + axis + " axis twice");
    axes.push_back(axis);
  }
  if (std::ranges::count(axes, "case") == 0) throw refuse("lacks the case axis");
  return axes;
}

}  // namespace residua

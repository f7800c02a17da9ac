#include "jobs/figures/scene.hpp"

#include <format>

namespace residua {
namespace {

/// Under a group, by number, since a name may hold any sign.
void write_numbered(ResultWriter& file, const std::string& group, const GridSolution& solution) {
  for (std::size_t a = 0; a < solution.coordinates.size(); ++a) {
    file.write(std::format("{}/axes/{}", group, a), solution.coordinates[a].values);
  }
  file.write(group + "/values", at::stack(values_of(solution.fields)));
}

}  // namespace

void write_scene(const Path& path, const Scene& scene) {
  ResultWriter file(path, {.kind = "scene"});
  Value::Array views;
  for (const View& view : scene.views) {
    write_numbered(file, std::format("views/{}", views.size()), view.shown);
    if (view.samples) write_numbered(file, std::format("samples/{}", views.size()), *view.samples);
    views.emplace_back(Value::Table{{"name", view.name},
                                    {"style", view.style},
                                    {"axes", Value::array_of(names_of(view.shown.coordinates))},
                                    {"held", Value::array_of(view.held)},
                                    {"is_scattered", view.shown.is_scattered}});
  }
  Value::Array patches;
  for (const Patch& patch : scene.patches) {
    file.write(std::format("patches/{}", patches.size()), patch.simplices);
    patches.emplace_back(Value::Table{{"name", patch.name}, {"style", patch.style}});
  }
  file.set_attribute("contents", Value::Table{{"axes", Value::array_of(scene.axes)},
                                              {"views", std::move(views)},
                                              {"patch_axes", Value::array_of(scene.patch_axes)},
                                              {"patches", std::move(patches)}});
  file.commit();
}

}  // namespace residua

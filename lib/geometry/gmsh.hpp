#pragma once
// Gmsh's C interface. The library and its eighty dependencies are loaded on first use, so that
// problems on a box do not wait for them.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "geometry/mesh.hpp"

namespace residua {

/// Gmsh with an empty model and default options, silent and on one thread. Gmsh is global, so other
/// sessions wait for this one to end. What it changes in the process is put back.
class GmshSession {
 public:
  /// Throws InputError if Gmsh cannot be loaded.
  GmshSession();
  ~GmshSession();

  /// Calls a function of gmshc.h, without its last argument, through `RESIDUA_GMSH`. Throws
  /// InputError with Gmsh's own message.
  template <class Function, class... Arguments>
  auto call(const char* name, Arguments... arguments) const {
    int status = 0;
    const auto function = reinterpret_cast<Function*>(symbol(name));
    if constexpr (std::is_void_v<decltype(function(arguments..., &status))>) {
      function(arguments..., &status);
      check(status);
    } else {
      const auto result = function(arguments..., &status);
      check(status);
      return result;
    }
  }

  /// The items of an array that Gmsh has allocated, which is freed.
  template <class Item>
  std::vector<Item> taken(Item* array, std::size_t size) const {
    std::vector<Item> items(array, array + size);
    release(static_cast<void*>(array));
    return items;
  }

  void set(const char* option, double value) const;
  /// The tags of the model's entities of a dimension.
  std::vector<int> entities(int dimension) const;
  /// The coordinates of all nodes, and the row of each one's tag. Shape: [n, 3].
  std::pair<Tensor, std::map<std::size_t, int64_t>> nodes() const;
  /// An entity's simplices, as in `Mesh`, with those rows for nodes.
  Tensor simplices(int dimension, int order, int entity,
                   const std::map<std::size_t, int64_t>& rows) const;

  /// Gmsh's number for that kind of element.
  static int element_type(int dimension, int order);

 private:
  static void* symbol(const char* name);
  static void release(void* array);
  void check(int status) const;

  struct ProcessState;
  std::unique_ptr<ProcessState> before_;
};

}  // namespace residua

#define RESIDUA_GMSH(session, name, ...) \
  (session).call<decltype(gmsh##name)>("gmsh" #name __VA_OPT__(, ) __VA_ARGS__)

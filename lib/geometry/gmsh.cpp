#include "geometry/gmsh.hpp"

#include <dlfcn.h>
#include <gmsh_path.hpp>
#include <gmshc.h>
#include <omp.h>
#include <sys/resource.h>

#include <cfenv>
#include <clocale>
#include <cstdlib>
#include <format>
#include <mutex>
#include <optional>

#include "core/error.hpp"
#include "geometry/simplex.hpp"

namespace residua {
namespace {

void* load_gmsh() {
  const std::string name =
      std::format("libgmsh.so.{}.{}", GMSH_API_VERSION_MAJOR, GMSH_API_VERSION_MINOR);
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) library = dlopen(gmsh_path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) {
    throw InputError({.cause = std::format("shapes and meshes need Gmsh: {}", dlerror()),
                      .remedy = "install " + name + ", which environment.yml lists"});
  }
  // Unless its window toolkit believes that it has read its preferences, it writes them to $HOME.
  if (void* has_read = dlsym(library, "_ZN2Fl13options_read_E")) {
    *static_cast<unsigned char*>(has_read) = 1;
  }
  return library;
}

std::mutex gmsh_mutex;

}  // namespace

struct GmshSession::ProcessState {
  ProcessState() {
    for (const char* name : {"PATH", "PYTHONPATH"}) {
      const char* value = std::getenv(name);
      variables[name] = value ? std::optional<std::string>(value) : std::nullopt;
    }
    getrlimit(RLIMIT_STACK, &stack);
    // Training flushes denormal numbers, and a mesh must not depend on who asks for it.
    std::fegetenv(&arithmetic);
    std::fesetenv(FE_DFL_ENV);
  }
  ~ProcessState() {
    for (const auto& [name, value] : variables) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
    std::setlocale(LC_ALL, locale.c_str());
    setrlimit(RLIMIT_STACK, &stack);
    std::fesetenv(&arithmetic);
    omp_set_num_threads(threads);
  }

  std::lock_guard<std::mutex> lock{gmsh_mutex};
  std::map<std::string, std::optional<std::string>> variables;
  std::string locale = std::setlocale(LC_ALL, nullptr);
  int threads = omp_get_max_threads();
  rlimit stack{};
  std::fenv_t arithmetic{};
};

GmshSession::GmshSession() : before_(std::make_unique<ProcessState>()) {
  RESIDUA_GMSH(*this, Initialize, 0, nullptr, /*readConfigFiles=*/0, /*run=*/0);
  set("General.Terminal", 0);
  set("General.NumThreads", 1);
  set("General.ExpertMode", 1);  // Or it asks before making a large mesh.
  // With 2 it would throw from within parallel regions, which ends the process.
  set("General.AbortOnError", 1);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the library.
GmshSession::~GmshSession() {
  int ignored = 0;
  reinterpret_cast<decltype(gmshClear)*>(symbol("gmshClear"))(&ignored);
  reinterpret_cast<decltype(gmshFinalize)*>(symbol("gmshFinalize"))(&ignored);
}

void* GmshSession::symbol(const char* name) {
  static void* const library = load_gmsh();
  return dlsym(library, name);
}

void GmshSession::release(void* array) {
  reinterpret_cast<decltype(gmshFree)*>(symbol("gmshFree"))(array);
}

void GmshSession::check(int status) const {
  char* text = nullptr;
  int ignored = 0;
  reinterpret_cast<decltype(gmshLoggerGetLastError)*>(symbol("gmshLoggerGetLastError"))(&text,
                                                                                        &ignored);
  const std::string message = text ? text : "";
  release(text);
  if (status == 0 && message.empty()) return;
  throw InputError(
      {.cause = "Gmsh failed: " + (message.empty() ? "it gave no reason" : message),
       .remedy = "let shapes overlap or stay clear of one another, and not just touch"});
}

void GmshSession::set(const char* option, double value) const {
  RESIDUA_GMSH(*this, OptionSetNumber, option, value);
}

std::vector<int> GmshSession::entities(int dimension) const {
  int* array = nullptr;
  std::size_t size = 0;
  RESIDUA_GMSH(*this, ModelGetEntities, &array, &size, dimension);
  const std::vector<int> pairs = taken(array, size);
  std::vector<int> tags;
  for (std::size_t k = 1; k < size; k += 2) tags.push_back(pairs[k]);
  return tags;
}

std::pair<Tensor, std::map<std::size_t, int64_t>> GmshSession::nodes() const {
  std::size_t* tags = nullptr;
  double* coordinates = nullptr;
  double* parametric = nullptr;
  std::array<std::size_t, 3> sizes{};
  RESIDUA_GMSH(*this, ModelMeshGetNodes, &tags, &sizes[0], &coordinates, &sizes[1], &parametric,
               &sizes[2], -1, -1, 0, 0);
  release(parametric);
  std::map<std::size_t, int64_t> rows;
  int64_t row = 0;
  for (const std::size_t tag : taken(tags, sizes[0])) rows.emplace(tag, row++);
  return {at::tensor(taken(coordinates, sizes[1])).view({row, 3}), std::move(rows)};
}

Tensor GmshSession::simplices(int dimension, int order, int entity,
                              const std::map<std::size_t, int64_t>& rows) const {
  std::size_t* elements = nullptr;
  std::size_t* tags = nullptr;
  std::array<std::size_t, 2> sizes{};
  RESIDUA_GMSH(*this, ModelMeshGetElementsByType, element_type(dimension, order), &elements,
               &sizes[0], &tags, &sizes[1], entity, 0, 1);
  release(elements);
  std::vector<int64_t> nodes;
  nodes.reserve(sizes[1]);
  for (const std::size_t tag : taken(tags, sizes[1])) nodes.push_back(rows.at(tag));
  const int64_t width = dimension + 1 + (order == 2 ? edge_count(dimension) : 0);
  // Gmsh lists the last two edges of a tetrahedron the other way round.
  for (std::size_t k = 0; width == 10 && k < nodes.size(); k += width) {
    std::swap(nodes[k + 8], nodes[k + 9]);
  }
  return at::tensor(nodes).view({static_cast<int64_t>(sizes[0]), width});
}

int GmshSession::element_type(int dimension, int order) {
  constexpr std::array<std::array<int, 2>, 3> types{{{1, 8}, {2, 9}, {4, 11}}};
  return types.at(dimension - 1).at(order - 1);
}

}  // namespace residua

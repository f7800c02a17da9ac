#pragma once

#include <cstdint>

namespace residua {

/// Memory for a loop whose passes make tensors of the same sizes. The CPU tensors that are made
/// while a Use is alive leave their memory here when they die, and later ones of the same size take
/// it, the most recently used first. So after its first passes the loop allocates no tensor's
/// memory. All Workspaces share one store, which is emptied whenever one of them ends.
///
/// It has no effect until `prepare_process` has been called. On a GPU, LibTorch does the same.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = default;
  Workspace& operator=(const Workspace&) = default;
  ~Workspace();

  class Use {
   public:
    explicit Use(const Workspace& workspace);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();
  };

  /// Makes LibTorch take its CPU memory through this class.
  static void install();
  /// How often since then a tensor's memory has been allocated, and not reused.
  static std::int64_t allocations();
};

}  // namespace residua

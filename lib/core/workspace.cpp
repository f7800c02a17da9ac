#include "core/workspace.hpp"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <array>
#include <atomic>
#include <mutex>
#include <new>
#include <unordered_map>

#include "core/memory.hpp"

namespace residua {
namespace {

class Shelf;

/// Stands before a tensor's memory.
struct alignas(64) Header {
  Shelf* shelf = nullptr;  ///< Where the memory returns, unless to the system.
  std::int64_t generation = 0;
  std::size_t bytes = 0;
  Header* next = nullptr;
};

std::atomic<int> uses = 0;
std::atomic<std::int64_t> allocated = 0;

Header* allocate_fresh(std::size_t bytes) {
  // The system would grant more than it has, and kill the process when that is used.
  constexpr std::size_t worth_a_look = 16 << 20;
  if (bytes >= worth_a_look) require_memory(bytes, "the next array", out_of_memory_remedy);
  ++allocated;
  try {
    return new (c10::alloc_cpu(sizeof(Header) + bytes)) Header{.bytes = bytes};
  } catch (const c10::Error&) {
    throw out_of_memory();
  }
}

/// One thread's idle memory, so that it stays in that core's cache.
class Shelf {
 public:
  Header* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    Header*& top = idle_[bytes];
    Header* header = top ? std::exchange(top, top->next) : allocate_fresh(bytes);
    header->shelf = this;
    header->generation = generation_;
    return header;
  }

  void put(Header* header) {
    const std::scoped_lock lock(mutex_);
    if (header->generation != generation_) return c10::free_cpu(header);
    header->next = std::exchange(idle_[header->bytes], header);
  }

  /// Memory that is in use will go to the system too.
  void clear() {
    const std::scoped_lock lock(mutex_);
    for (auto& [bytes, top] : idle_) {
      while (top) c10::free_cpu(std::exchange(top, top->next));
    }
    idle_.clear();
    ++generation_;
  }

 private:
  std::mutex mutex_;
  std::int64_t generation_ = 0;
  std::unordered_map<std::size_t, Header*> idle_;
};

/// Never destroyed, since static tensors may outlive them.
std::array<Shelf, 64>& shelves() {
  static auto& all = *new std::array<Shelf, 64>;
  return all;
}

Shelf& own_shelf() {
  static std::atomic<std::size_t> threads = 0;
  thread_local Shelf& shelf = shelves()[threads++ % shelves().size()];
  return shelf;
}

class Allocator final : public c10::Allocator {
 public:
  at::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, nullptr, release, at::kCPU};
    Header* header = uses > 0 ? own_shelf().take(bytes) : allocate_fresh(bytes);
    return {header + 1, header + 1, release, at::kCPU};
  }

  at::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* target, const void* source, std::size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }

 private:
  static void release(void* memory) {
    if (!memory) return;
    Header* header = static_cast<Header*>(memory) - 1;
    if (header->shelf) return header->shelf->put(header);
    c10::free_cpu(header);
  }
};

}  // namespace

Workspace::~Workspace() {
  for (Shelf& shelf : shelves()) shelf.clear();
}

Workspace::Use::Use(const Workspace& /*workspace*/) { ++uses; }

Workspace::Use::~Use() { --uses; }

void Workspace::install() {
  static auto& allocator = *new Allocator;
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
}

std::int64_t Workspace::allocations() { return allocated; }

}  // namespace residua

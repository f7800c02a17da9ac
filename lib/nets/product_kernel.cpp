// After Goto and van de Geijn, "Anatomy of High-Performance Matrix Multiplication": a panel of B is
// copied into the first-level cache, and tiles of P are summed in registers.

#include "nets/product_kernel.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "nets/simd.hpp"

namespace residua {
namespace {

using std::int64_t;

constexpr int tile_rows = 6;
constexpr int64_t panel_depth = 128;
/// So many rows of A, one panel deep, stay in the second-level cache.
constexpr int64_t band_rows = 64 * tile_rows;

template <class T, int bytes>
T sum_of_lanes(const typename Simd<T, bytes>::Vector& terms) {
  if constexpr (bytes == 2 * sizeof(T)) {
    return terms[0] + terms[1];
  } else {
    const auto halves =
        __builtin_bit_cast(std::array<typename Simd<T, bytes / 2>::Vector, 2>, terms);
    return sum_of_lanes<T, bytes / 2>(halves[0] + halves[1]);
  }
}

/// Six rows of A times a panel.
template <class T>
struct Tile {
  ProductUse use;
  std::array<const T*, tile_rows> a;
  int64_t a_step;  ///< From one column to the next.
  const T* ahead;  ///< Entries of A that later tiles need, `ahead_step` apart.
  int64_t ahead_step;
  const T* panel;  ///< The bias, then `depth` rows.
  int64_t depth;
  T* out;
  const T* d;
  int64_t stride;  ///< From one row of `out` or `d` to the next.
};

template <class T, int vectors>
struct TileOfWidth {
  const Tile<T>& tile;

  template <int bytes>
  void run() const {
    using Vector = Simd<T, bytes>::Vector;
    constexpr int lanes = Simd<T, bytes>::lanes;
    const auto load = [](const T* row, int v) { return Unaligned::load<Vector>(row + v * lanes); };
    const Tile<T> t = tile;

    Vector sums[tile_rows][vectors];
#pragma GCC unroll 24
    for (int e = 0; e < tile_rows * vectors; ++e) {
      const int i = e / vectors, v = e % vectors;
      sums[i][v] = load(t.panel, v);
      __builtin_prefetch((t.use == ProductUse::pair ? t.d : t.out) + i * t.stride + v * lanes);
    }
    for (int64_t k = 0; k < t.depth; ++k) {
      __builtin_prefetch(t.ahead + k * t.ahead_step, 0, 2);
      const T* b = t.panel + (k + 1) * vectors * lanes;
#pragma GCC unroll 24
      for (int e = 0; e < tile_rows * vectors; ++e) {
        const int i = e / vectors, v = e % vectors;
        sums[i][v] += t.a[i][k * t.a_step] * load(b, v);
      }
    }

    if (t.use == ProductUse::pair) {
#pragma GCC unroll 6
      for (int i = 0; i < tile_rows; ++i) {
        Vector terms{};
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) terms += sums[i][v] * load(t.d + i * t.stride, v);
        t.out[i] += sum_of_lanes<T, bytes>(terms);
      }
      return;
    }
#pragma GCC unroll 24
    for (int e = 0; e < tile_rows * vectors; ++e) {
      const int i = e / vectors, v = e % vectors;
      T* row = t.out + i * t.stride;
      Unaligned::store(row + v * lanes,
                       t.use == ProductUse::add ? sums[i][v] + load(row, v) : sums[i][v]);
    }
  }
};

/// A part of B, padded with zeros to whole vectors, and the part of P that it gives.
template <class T>
class Panel {
 public:
  /// A tile takes 24 of AVX-512's 32 registers, or 12 of AVX2's 16.
  static int64_t widest(InstructionSet set) {
    return lanes(set) * (set == InstructionSet::avx512 ? 4 : 2);
  }

  Panel(const RawProduct<T>& product, InstructionSet set, int64_t top, int64_t left, const T* bias)
      : p_(product),
        set_(set),
        top_(top),
        left_(left),
        depth_(std::min(panel_depth, product.k - top)),
        columns_(std::min(widest(set), product.n - left)),
        vectors_((columns_ + lanes(set) - 1) / lanes(set)),
        width_(vectors_ * lanes(set)) {
    std::fill_n(entries_.data(), columns_ < width_ ? (depth_ + 1) * width_ : width_, T{0});
    if (bias && top == 0) std::copy_n(bias + left, columns_, entries_.data());
    run_with(set, Copy{*this});
  }

  /// P's rows from `begin` to `end`.
  void compute(int64_t begin, int64_t end) const {
    const bool a_lies_by_rows = p_.a_column_stride == 1;
    Tile<T> tile{};
    tile.a_step = p_.a_column_stride;
    tile.ahead_step = a_lies_by_rows ? p_.a_row_stride * tile_rows / depth_ : p_.a_column_stride;
    tile.panel = entries_.data();
    tile.depth = depth_;
    const ProductUse use = p_.use == ProductUse::store && top_ > 0 ? ProductUse::add : p_.use;
    for (int64_t first = begin; first < end; first += tile_rows) {
      for (int i = 0; i < tile_rows; ++i) {
        tile.a[i] = p_.a + std::min(first + i, end - 1) * p_.a_row_stride + top_ * tile.a_step;
      }
      tile.ahead = tile.a[0] + (a_lies_by_rows ? tile_rows * p_.a_row_stride : 64 / sizeof(T));
      const int64_t corner = first * p_.n + left_;
      tile.use = use;
      tile.out = p_.out + (use == ProductUse::pair ? first : corner);
      tile.d = use == ProductUse::pair ? p_.d + corner : nullptr;
      tile.stride = p_.n;
      if (first + tile_rows <= end && columns_ == width_) {
        run(tile);
      } else {
        run_at_edge(tile, std::min<int64_t>(tile_rows, end - first));
      }
    }
  }

 private:
  static constexpr int64_t most_columns = 256 / sizeof(T);

  static int64_t lanes(InstructionSet set) { return vector_bytes(set) / sizeof(T); }

  struct Copy {
    Panel& panel;

    template <int bytes>
    void run() const {
      using Vector = Simd<T, bytes>::Vector;
      constexpr int step = Simd<T, bytes>::lanes;
      const RawProduct<T> p = panel.p_;
      const int64_t columns = panel.columns_;
      int64_t point = p.q ? panel.top_ % p.points : 0;
      for (int64_t k = 0; k < panel.depth_; ++k) {
        const T* from = p.b + (panel.top_ + k) * p.n + panel.left_;
        T* to = panel.entries_.data() + (k + 1) * panel.width_;
        const T weight = p.q ? p.q[point] : 1;
        if (++point == p.points) point = 0;
        int64_t j = 0;
        for (; j + step <= columns; j += step) {
          Unaligned::store(to + j, weight * Unaligned::load<Vector>(from + j));
        }
        for (; j < columns; ++j) to[j] = weight * from[j];
      }
    }
  };

  void run(const Tile<T>& tile) const {
    if (vectors_ == 4) return run_with(set_, TileOfWidth<T, 4>{tile});
    if (vectors_ == 3) return run_with(set_, TileOfWidth<T, 3>{tile});
    if (vectors_ == 2) return run_with(set_, TileOfWidth<T, 2>{tile});
    run_with(set_, TileOfWidth<T, 1>{tile});
  }

  /// A tile that reaches beyond P is computed apart, and only its true entries are used.
  void run_at_edge(const Tile<T>& tile, int64_t rows) const {
    alignas(64) std::array<T, tile_rows * most_columns> sums;
    Tile<T> apart = tile;
    apart.use = ProductUse::store;
    apart.out = sums.data();
    apart.stride = width_;
    run(apart);
    for (int64_t i = 0; i < rows; ++i) {
      const T* sum = sums.data() + i * width_;
      if (tile.use == ProductUse::pair) {
        tile.out[i] += std::transform_reduce(sum, sum + columns_, tile.d + i * p_.n, T{0});
      } else if (T* out = tile.out + i * p_.n; tile.use == ProductUse::add) {
        for (int64_t j = 0; j < columns_; ++j) out[j] += sum[j];
      } else {
        std::copy_n(sum, columns_, out);
      }
    }
  }

  const RawProduct<T>& p_;
  InstructionSet set_;
  int64_t top_;
  int64_t left_;
  int64_t depth_;
  int64_t columns_;
  int64_t vectors_;
  int64_t width_;
  alignas(64) std::array<T, (panel_depth + 1) * most_columns> entries_;
};

}  // namespace

template <class T>
void RawProduct<T>::compute(InstructionSet set, int64_t begin, int64_t end) const {
  while (begin < end) {
    // A band has the bias in all its rows or in none.
    const bool has_bias = bias && begin < points;
    const int64_t stop = std::min({end, begin + band_rows, has_bias ? points : end});
    for (int64_t top = 0; top < k; top += panel_depth) {
      for (int64_t left = 0; left < n; left += Panel<T>::widest(set)) {
        Panel<T>(*this, set, top, left, has_bias ? bias : nullptr).compute(begin, stop);
      }
    }
    begin = stop;
  }
}

template struct RawProduct<float>;
template struct RawProduct<double>;

}  // namespace residua

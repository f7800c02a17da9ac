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

template <class T>
constexpr int cache_line = 64 / sizeof(T);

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

/// Rows of A times a panel, six at a time.
template <class T>
struct Tiles {
  ProductUse use;
  int64_t count;
  const T* a;
  int64_t a_row_stride;
  int64_t a_column_stride;
  int64_t ahead_step;  ///< Spreads the fetching of the next six rows over the depth.
  const T* panel;      ///< The bias, then `depth` rows.
  int64_t depth;
  const T* next_b;  ///< Where the next panel will be copied from; its rows are `stride` apart.
  T* out;
  const T* d;
  int64_t stride;  ///< From one row of `out` or `d` to the next.
};

/// A lies by rows or by columns, so one of its strides is known to be 1.
template <class T, int vectors, bool by_rows>
struct TileLoop {
  const Tiles<T>& tiles;

  template <int bytes>
  void run() const {
    Tiles<T> t = tiles;
    (by_rows ? t.a_column_stride : t.a_row_stride) = 1;
    for (; t.count > 0; --t.count) {
      for (int i = 0; i < 3; ++i, t.next_b += t.stride) {
        for (int j = 0; j < vectors * Simd<T, bytes>::lanes; j += cache_line<T>) {
          __builtin_prefetch(t.next_b + j, 0, 2);
        }
      }
      tile<bytes>(t);
      t.a += tile_rows * t.a_row_stride;
      t.out += t.use == ProductUse::pair ? tile_rows : tile_rows * t.stride;
      if (t.use == ProductUse::pair) t.d += tile_rows * t.stride;
    }
  }

  template <int bytes>
  static void tile(const Tiles<T>& t) {
    using Vector = Simd<T, bytes>::Vector;
    constexpr int lanes = Simd<T, bytes>::lanes;
    const auto load = [](const T* row, int v) { return Unaligned::load<Vector>(row + v * lanes); };

    Vector sums[tile_rows][vectors];
    const T* needed_last = t.use == ProductUse::pair ? t.d : t.out;
#pragma GCC unroll 24
    for (int e = 0; e < tile_rows * vectors; ++e) {
      const int i = e / vectors, v = e % vectors;
      sums[i][v] = load(t.panel, v);
      __builtin_prefetch(needed_last + i * t.stride + v * lanes);
    }
    // Entries of A that later tiles need.
    const T* ahead = t.a + (by_rows ? tile_rows * t.a_row_stride : cache_line<T>);
    const int64_t ahead_step = by_rows ? t.ahead_step : t.a_column_stride;
#pragma GCC unroll 2
    for (int64_t k = 0; k < t.depth; ++k) {
      __builtin_prefetch(ahead + k * ahead_step, 0, 2);
      const T* b = t.panel + (k + 1) * vectors * lanes;
#pragma GCC unroll 24
      for (int e = 0; e < tile_rows * vectors; ++e) {
        const int i = e / vectors, v = e % vectors;
        sums[i][v] += t.a[i * t.a_row_stride + k * t.a_column_stride] * load(b, v);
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
    const int64_t whole = columns_ == width_ ? (end - begin) / tile_rows : 0;
    run(tiles_from(begin, whole));
    for (int64_t first = begin + whole * tile_rows; first < end; first += tile_rows) {
      // The last tile starts early, if it can, so as to read no row beyond the end.
      const int64_t start = std::max<int64_t>(0, std::min(first, end - tile_rows));
      run_at_edge(tiles_from(start, 1), first - start, std::min<int64_t>(tile_rows, end - start));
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
      const int64_t width = panel.width_;
      const T* from = p.b + panel.top_ * p.n + panel.left_;
      T* to = panel.entries_.data() + width;
      int64_t point = p.q ? panel.top_ % p.points : 0;
      for (int64_t left = panel.depth_; left > 0; --left, from += p.n, to += width) {
        const T weight = p.q ? p.q[point] : 1;
        if (++point == p.points) point = 0;
#pragma GCC unroll 4
        for (int j = 0; j < 4 * step; j += step) {
          if (j + step <= columns)
            Unaligned::store(to + j, weight * Unaligned::load<Vector>(from + j));
        }
        for (int64_t j = columns / step * step; j < columns; ++j) to[j] = weight * from[j];
      }
    }
  };

  Tiles<T> tiles_from(int64_t row, int64_t count) const {
    const bool pairs = p_.use == ProductUse::pair;
    const int64_t next =
        left_ + columns_ < p_.n ? top_ * p_.n + left_ + columns_ : (top_ + depth_) % p_.k * p_.n;
    const int64_t corner = row * p_.n + left_;
    return {.use = p_.use == ProductUse::store && top_ > 0 ? ProductUse::add : p_.use,
            .count = count,
            .a = p_.a + row * p_.a_row_stride + top_ * p_.a_column_stride,
            .a_row_stride = p_.a_row_stride,
            .a_column_stride = p_.a_column_stride,
            .ahead_step = p_.a_row_stride * tile_rows / depth_,
            .panel = entries_.data(),
            .depth = depth_,
            .next_b = p_.b + next,
            .out = p_.out + (pairs ? row : corner),
            .d = pairs ? p_.d + corner : nullptr,
            .stride = p_.n};
  }

  template <int vectors = 4>
  void run(const Tiles<T>& tiles) const {
    if constexpr (vectors > 1) {
      if (vectors_ < vectors) return run<vectors - 1>(tiles);
    }
    if (tiles.a_column_stride == 1) return run_with(set_, TileLoop<T, vectors, true>{tiles});
    run_with(set_, TileLoop<T, vectors, false>{tiles});
  }

  /// A tile that reaches beyond P is computed apart, and its rows from `first` to `rows` are used.
  void run_at_edge(const Tiles<T>& tile, int64_t first, int64_t rows) const {
    alignas(64) std::array<T, tile_rows * most_columns> sums;
    std::array<T, tile_rows * panel_depth> padded;
    Tiles<T> apart = tile;
    apart.use = ProductUse::store;
    apart.out = sums.data();
    apart.stride = width_;
    if (rows < tile_rows) {
      for (int64_t k = 0; k < depth_; ++k) {
        for (int64_t i = 0; i < tile_rows; ++i) {
          padded[k * tile_rows + i] =
              i < rows ? tile.a[i * tile.a_row_stride + k * tile.a_column_stride] : 0;
        }
      }
      apart.a = padded.data();
      apart.a_row_stride = 1;
      apart.a_column_stride = tile_rows;
    }
    run(apart);
    for (int64_t i = first; i < rows; ++i) {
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

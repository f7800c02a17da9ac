#include "methods/dense_algebra.hpp"

#include <ATen/Version.h>
#include <dlfcn.h>

#include <cmath>
#include <cstdlib>
#include <optional>

#include "core/team.hpp"

namespace residua {
namespace {

/// CBLAS's constants.
enum Blas {
  row_major = 101,
  as_it_is = 111,
  transposed = 112,
  lower = 122,
  non_unit = 131,
  right = 142
};

struct OpenBlas {
  void (*syrk)(Blas, Blas, Blas, int, int, double, const double*, int, double, double*, int);
  void (*gemm)(Blas, Blas, Blas, int, int, int, double, const double*, int, const double*, int,
               double, double*, int);
  void (*trsm)(Blas, Blas, Blas, Blas, Blas, int, int, double, const double*, int, double*, int);
  void (*gemv)(Blas, Blas, int, int, double, const double*, int, const double*, int, double,
               double*, int);
  void (*trsv)(Blas, Blas, Blas, Blas, int, const double*, int, double*, int);
  void (*potrf)(const char*, const int*, double*, const int*, int*);
};

/// OpenBLAS exports MKL's names, so it is kept out of the program's own symbols.
std::optional<OpenBlas> load_openblas() {
  // This copy is ours alone, so it uses AVX-512 whenever our own kernels do, whatever was set for
  // another program's. It reads the variable once, while it loads.
  constexpr const char* core = "OPENBLAS_CORETYPE";
  const char* given = std::getenv(core);
  const std::string before = given ? given : "";
  if (at::get_cpu_capability() == "AVX512") setenv(core, "SkylakeX", 1);
  void* library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  before.empty() ? unsetenv(core) : setenv(core, before.c_str(), 1);
  if (!library) return std::nullopt;

  OpenBlas blas{};
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  const bool is_whole = find(blas.syrk, "cblas_dsyrk") && find(blas.gemm, "cblas_dgemm") &&
                        find(blas.trsm, "cblas_dtrsm") && find(blas.gemv, "cblas_dgemv") &&
                        find(blas.trsv, "cblas_dtrsv") && find(blas.potrf, "dpotrf_");
  return is_whole ? std::optional(blas) : std::nullopt;
}

const std::optional<OpenBlas>& openblas() {
  static const std::optional<OpenBlas> loaded = load_openblas();
  return loaded;
}

bool suits_openblas(const Tensor& matrix) {
  return matrix.is_cpu() && matrix.scalar_type() == at::kDouble && matrix.size(0) > 1 &&
         matrix.size(1) > 1 && (matrix.stride(0) == 1 || matrix.stride(1) == 1) && openblas();
}

/// A matrix as it lies in memory: by rows, of itself or of its transpose.
struct Stored {
  Tensor rows;
  Blas use;

  explicit Stored(const Tensor& x)
      : rows(x.stride(1) == 1 ? x : x.t()), use(x.stride(1) == 1 ? as_it_is : transposed) {}
};

/// Overwrites the lower triangle of the n x n matrix at `a` with L. Returns whether there is one.
bool factor_alone(double* a, int n, int stride) {
  int info = 0;
  openblas()->potrf("U", &n, a, &stride, &info);  // LAPACK goes by columns.
  return info == 0;
}

/// The same, a band of columns J at a time. Nearly all the work is in step 1, whose rows the team
/// shares.
bool factor_together(const Tensor& a, const Team& team) {
  constexpr int band = 96;
  const int n = a.size(0);
  const auto entry = [&](int64_t row, int column) {
    return a.data_ptr<double>() + row * n + column;
  };
  for (int j = 0; j < n; j += band) {
    const int width = std::min(band, n - j);
    // 1. A[j:, J] <- A[j:, J] - L[j:, :j] L[J, :j]'
    const auto [first, count] = team.share_of(n - j);
    openblas()->gemm(row_major, as_it_is, transposed, count, width, j, -1, entry(j + first, 0), n,
                     entry(j, 0), n, 1, entry(j + first, j), n);
    const Tensor panel = a.slice(0, j).narrow(1, j, width);
    const Tensor joined =
        at::constant_pad_nd(panel.narrow(0, first, count), {0, 0, first, n - j - first - count});
    team.sum(joined);
    panel.copy_(joined);
    // 2. L[J, J] L[J, J]' = A[J, J],  L[below, J] = A[below, J] L[J, J]^-T
    if (!factor_alone(entry(j, j), width, n)) return false;
    if (j + width == n) break;
    openblas()->trsm(row_major, right, lower, transposed, non_unit, n - j - width, width, 1,
                     entry(j, j), n, entry(j + width, j), n);
  }
  return true;
}

}  // namespace

bool has_openblas() { return openblas().has_value(); }

Tensor lower_gram(const Tensor& x) {
  if (!suits_openblas(x)) return x.mm(x.t());
  const Stored stored(x);
  const int64_t n = x.size(0);
  Tensor gram = at::empty({n, n}, x.options());
  openblas()->syrk(row_major, lower, stored.use, n, x.size(1), 1,
                   stored.rows.const_data_ptr<double>(), stored.rows.stride(0), 0,
                   gram.data_ptr<double>(), n);
  return gram;
}

Tensor matrix_times(const Tensor& x, const Tensor& v) {
  require_shape(v, {x.size(1)}, "a matrix's operand");
  if (!suits_openblas(x)) return x.mv(v);
  const Stored stored(x);
  const Tensor operand = v.contiguous();
  Tensor product = at::zeros({x.size(0)}, x.options());
  openblas()->gemv(row_major, stored.use, stored.rows.size(0), stored.rows.size(1), 1,
                   stored.rows.const_data_ptr<double>(), stored.rows.stride(0),
                   operand.const_data_ptr<double>(), 1, 1, product.data_ptr<double>(), 1);
  return product;
}

Cholesky::Cholesky(Tensor a) {
  if (!suits_openblas(a)) {
    const auto [upper, info] = at::linalg_cholesky_ex(a.t(), /*upper=*/true);
    lower_ = upper.t();
    has_failed_ = info != 0;
    return;
  }
  lower_ = a.is_contiguous() ? std::move(a) : a.contiguous();
  const int n = lower_.size(0);
  constexpr int smallest_shared = 800;
  const Team& team = current_team();
  const bool is_definite = team.size() > 1 && n >= smallest_shared
                               ? factor_together(lower_, team)
                               : factor_alone(lower_.data_ptr<double>(), n, n);
  has_failed_ = at::scalar_tensor(!is_definite, at::kBool);
}

Tensor Cholesky::solve(const Tensor& y) const {
  require_shape(y, {lower_.size(0)}, "a right-hand side");
  if (!suits_openblas(lower_)) {
    const Tensor half = at::linalg_solve_triangular(lower_, y.unsqueeze(1), /*upper=*/false);
    return at::linalg_solve_triangular(lower_.t(), half, /*upper=*/true)
        .squeeze(1)
        .masked_fill(has_failed_, NAN);
  }
  const Tensor x = y.clone(at::MemoryFormat::Contiguous);
  for (const Blas use : {as_it_is, transposed}) {
    openblas()->trsv(row_major, lower, use, non_unit, x.size(0), lower_.const_data_ptr<double>(),
                     x.size(0), x.data_ptr<double>(), 1);
  }
  return x.masked_fill_(has_failed_, NAN);
}

}  // namespace residua

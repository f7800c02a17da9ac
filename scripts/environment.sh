# Sourced by ./run: finds or creates the environment of environment.yml and its variants. Needs $root.

micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0

fail() {
  printf 'error: %s\n  fix: %s\n' "$1" "$2" >&2
  exit 1
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --output "$2" "$1"
  else
    wget --quiet --output-document "$2" "$1"
  fi
}

cache_folder() {
  folder=${RESIDUA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/residua}
  case $folder in
    *' '*)
      # The environment's compilers and pkg-config files cannot live under a name with a space.
      folder=/var/tmp/residua-$(id -u)
      mkdir -m 700 "$folder" 2>/dev/null || true
      [ -O "$folder" ] && [ ! -L "$folder" ] ||
        fail "$folder belongs to another user" "set RESIDUA_CACHE to a folder of yours without spaces"
      ;;
  esac
  mkdir -p "$folder" || fail "cannot create $folder" "set RESIDUA_CACHE to a folder that you can write"
  (CDPATH='' cd -- "$folder" && pwd)
}

fetch_micromamba() {
  remedy="install micromamba, mamba or conda, or set RESIDUA_SYSTEM_DEPS=1 to use your own libraries"
  asset="$micromamba_release/micromamba-linux-64"
  part="$cache/micromamba.$$"
  echo "Fetching micromamba" >&2
  if ! download "$asset" "$part" || ! download "$asset.sha256" "$part.sha256"; then
    rm -f "$part" "$part.sha256"
    fail "no conda tool was found, and $asset could not be downloaded" "$remedy"
  fi
  expected=$(cut -d ' ' -f 1 "$part.sha256")
  rm -f "$part.sha256"
  if [ "$(sha256sum <"$part" | cut -d ' ' -f 1)" != "$expected" ]; then
    rm -f "$part"
    fail "the downloaded micromamba does not match its checksum" "$remedy"
  fi
  chmod +x "$part"
  mv "$part" "$cache/micromamba"
}

# The packages of environment.yml, for the CPU or with RESIDUA_CUDA=1 for a GPU.
package_list() {
  if [ "${RESIDUA_CUDA:-0}" != 1 ]; then
    grep -v '^ *#' "$root/environment.yml"
    return
  fi
  # CUDA 13 conflicts with this Open MPI, and nvcc 12.9 accepts GCC up to 14.
  sed -e '/^ *#/d' -e '/cxx-compiler=/d' -e 's/gxx=.*/gxx=14/' -e 's/cpu_mkl/cuda129_mkl/' \
    "$root/environment.yml"
  printf '  - %s\n' cuda-version=12.9 cuda-nvcc cuda-cudart-dev cuda-libraries-dev cuda-nvtx-dev
}

# create_environment FOLDER SIZE PACKAGES
create_environment() {
  prefix=$1 size=$2
  [ "$(uname -sm)" = "Linux x86_64" ] ||
    fail "the pinned environment is for Linux on x86-64" "install the packages of environment.yml and set RESIDUA_SYSTEM_DEPS=1"
  tool=$(command -v micromamba || command -v mamba || command -v conda || true)
  if [ -z "$tool" ]; then
    [ -x "$cache/micromamba" ] || fetch_micromamba
    tool="$cache/micromamba"
  fi
  echo "Creating the environment in $prefix (once; about $size)" >&2
  rm -rf "$prefix"
  printf '%s\n' "$3" >"$prefix.yml"
  case $tool in
    */micromamba) set -- create --root-prefix "${MAMBA_ROOT_PREFIX:-$cache/mamba}" ;;
    *) set -- env create ;;
  esac
  "$tool" "$@" --yes --quiet --prefix "$prefix" --file "$prefix.yml" >&2 ||
    fail "$tool could not create the environment" "check the network and the free space in $cache, then run this again"
  touch "$prefix/.complete"
}

# find_environment SIZE PACKAGES: prints the folder that holds the packages, creating it if need be.
find_environment() {
  found="$cache/env-$(printf '%s\n' "$2" | cksum | cut -d ' ' -f 1)"
  if [ ! -f "$found/.complete" ]; then
    # Two first runs at once take turns, where the system can lock.
    (
      if command -v flock >/dev/null; then flock 9 || true; fi
      [ -f "$found/.complete" ] || create_environment "$found" "$@"
    ) 9>"$cache/lock" || exit
  fi
  printf '%s\n' "$found"
}

# bench_python FILE: the Python of a benchmark's baseline, which has an environment of its own.
bench_python() {
  cache=$(cache_folder)
  own=$(find_environment "1 GB" "$(grep -v '^ *#' "$root/tests/bench/$1")") || exit
  printf '%s\n' "$own/bin/python"
}

# Sets $environment, which names the libraries in use, and exports what building and running need.
enter_environment() {
  export CCACHE_BASEDIR="$root" CCACHE_DEPEND=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  if [ "${RESIDUA_SYSTEM_DEPS:-0}" = 1 ]; then
    environment=system$([ "${RESIDUA_CUDA:-0}" != 1 ] || echo -cuda)
    return
  fi
  cache=$(cache_folder)
  size="5 GB"
  if [ "${RESIDUA_CUDA:-0}" = 1 ]; then
    size="13 GB"
    export CONDA_OVERRIDE_CUDA="${CONDA_OVERRIDE_CUDA:-12.9}" # A login node may have no driver.
  fi
  environment=$(find_environment "$size" "$(package_list)")
  export PATH="$environment/bin:$PATH" CONDA_PREFIX="$environment" CMAKE_PREFIX_PATH="$environment"
  export CC="$environment/bin/gcc" CXX="$environment/bin/g++"
  export PKG_CONFIG_PATH="$environment/lib/pkgconfig" CCACHE_DIR="${CCACHE_DIR:-$cache/ccache}"
  export PYTHONNOUSERSITE=1
  unset PYTHONPATH PYTHONHOME
}

default_jobs() {
  cores=$(env -u OMP_NUM_THREADS nproc 2>/dev/null || echo 2)
  fit=$(awk '/^MemTotal/ { print int($2 / 2000000) }' /proc/meminfo 2>/dev/null || echo "$cores")
  [ "$fit" -ge 1 ] || fit=1
  echo $((fit < cores ? fit : cores))
}

# launch RANKS CMD...: runs a command under MPI on this machine, as root or not, with any number of cores.
launch() {
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm OMPI_MCA_hwloc_base_binding_policy=none \
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_hwloc_default_binding_policy=none \
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe mpirun -n "$@"
}

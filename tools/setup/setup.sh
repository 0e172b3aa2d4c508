# shellcheck shell=bash
# Installs what taskrun needs and builds it. Sourced by tools/quickstart, tools/test and tools/lint.
# Everything here prints to stderr, so that the stdout of taskrun stays its own.

shopt -s inherit_errexit
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath -ms "${TASKRUN_BUILD:-$root/build}")
cache=$(realpath -ms "${TASKRUN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/taskrun}")
export CCACHE_SLOPPINESS=pch_defines,time_macros # or it would not cache with precompiled headers

say() { echo "taskrun set-up: $*" >&2; }
die() {
  say "$*"
  exit 1
}

# shellcheck source=tools/setup/debian_archive.sh
source "$root/tools/setup/debian_archive.sh"
# shellcheck source=tools/setup/starpu.sh
source "$root/tools/setup/starpu.sh"

require_debian_12() {
  local system
  # shellcheck source=/dev/null
  system=$(source /etc/os-release 2>/dev/null && echo "${ID:-} ${VERSION_ID:-}") || true
  [[ $system == "debian 12" ]] || die "this script installs for Debian 12 only. Elsewhere, install
  a C++20 compiler, CMake 3.25, pkg-config, StarPU 1.4, hwloc 2, oneTBB, Protobuf with protoc,
  netCDF-C, HDF5, UDUNITS-2, zlib, libpng, xsimd, Eigen, CLI11, fmt and nlohmann-json; for GRIB, ecCodes;
  for GPUs, CUDA 12 or later; for several nodes, MPI and StarPU-MPI;
then run
  cmake -S . -B build && cmake --build build -j && build/bin/taskrun cloudsc
docs/install.md has the details."
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo here; ask an administrator to run: $*"
  fi
}

install_packages() {
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq >&2 || say "some package lists could not be updated; going on"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  install_packages g++ make cmake ninja-build ccache pkg-config debian-archive-keyring xz-utils \
    libhwloc-dev libtbb-dev libprotobuf-dev protobuf-compiler libnetcdf-dev libhdf5-dev \
    libudunits2-dev libxsimd-dev libeigen3-dev libcli11-dev libfmt-dev nlohmann-json3-dev \
    zlib1g-dev \
    libpng-dev libeccodes-dev libxrt-dev uuid-dev libopenmpi-dev "$@"
}

# cached NAME WHAT COMMAND ARGS...: runs COMMAND $cache/NAME ARGS... once, in a scratch folder.
cached() {
  local folder=$cache/$1 what=$2 command=$3
  shift 3
  mkdir -p "$cache"
  (
    flock 9
    [[ ! -e $folder/.complete ]] || exit 0
    say "$what, once, into $folder"
    work=$(mktemp -d)
    trap 'status=$?; rm -rf "$work"; ((status == 0)) ||
      { tail -n 20 "$folder.log"; say "that failed; the whole log is $folder.log"; } >&2' EXIT
    rm -rf "$folder"
    (cd "$work" && "$command" "$folder" "$@") >"$folder.log" 2>&1
    touch "$folder/.complete"
  ) 9>"$folder.lock"
}

unpack_taskflow() {
  debian13_apt download libtaskflow-cpp-dev
  dpkg-deb -x libtaskflow-cpp-dev_*.deb "$1"
}

# Prints the folder of the CUDA toolkit, or nothing.
find_cuda() {
  [[ ${TASKRUN_CUDA:-on} != off ]] || return 0
  local nvcc major
  for nvcc in "${CUDA_HOME:-/nonexistent}/bin/nvcc" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc; do
    [[ -x $nvcc ]] || continue
    major=$("$nvcc" --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
    if ((major >= 12)); then
      dirname "$(dirname "$(realpath "$nvcc")")"
      return
    fi
    say "passing over $nvcc: taskrun needs CUDA 12 or later"
  done
}

# provide_starpu CUDA_DIR: prints its prefix.
provide_starpu() {
  local cuda=$1 mpicc="" starpu
  [[ ${TASKRUN_MPI:-on} == off ]] || mpicc=$(command -v mpicc) || true
  [[ -z $mpicc ]] || "$mpicc" -E -x c - <<<"#include <mpi.h>" &>/dev/null || mpicc=""
  starpu=starpu-$({
    cat "$root/tools/setup/starpu.sh"
    [[ -z $cuda ]] || { echo "$cuda" && "$cuda/bin/nvcc" --version; }
    [[ -z $mpicc ]] || "$mpicc" -show
  } | sha256sum | cut -c1-12)
  cached "$starpu" "building StarPU 1.4 ${cuda:+with CUDA }from Debian's source" \
    build_starpu "$cuda" "$mpicc"
  echo "$cache/$starpu"
}

unpack_nanobind() {
  /usr/bin/python3 -m venv tools
  tools/bin/pip install --no-deps --target "$1" nanobind==2.9.2
}

# The same as configure, with the Python module for Debian's Python.
configure_with_python() {
  install_packages python3-dev python3-venv python3-numpy
  cached nanobind-2.9.2 "fetching nanobind" unpack_nanobind
  configure -DTASKRUN_PYTHON_MODULE=ON -DPython_EXECUTABLE=/usr/bin/python3 \
    -Dnanobind_DIR="$cache/nanobind-2.9.2/nanobind/cmake" "$@"
}

# configure CMAKE_ARGS...: does nothing if the build folder already has these settings.
configure() {
  local cuda starpu
  cuda=$(find_cuda)
  starpu=$(provide_starpu "$cuda")
  cached taskflow "unpacking Debian's Taskflow, a peer in taskrun bench" unpack_taskflow

  local settings=(-G Ninja -DCMAKE_PREFIX_PATH="$starpu;$cache/taskflow/usr"
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache)
  if [[ -n $cuda ]]; then
    settings+=(-DTASKRUN_CUDA=ON -DCMAKE_CUDA_COMPILER="$cuda/bin/nvcc")
  else
    settings+=(-DTASKRUN_CUDA=OFF)
  fi
  # CMake remembers the StarPU and the compiler that it found first.
  [[ $(cat "$build/.settings" 2>/dev/null) == "${settings[*]}" ]] || rm -f "$build/CMakeCache.txt"
  if [[ $# -gt 0 || ! -e $build/CMakeCache.txt ]]; then
    rm -f "$build/.settings"
    cmake -S "$root" -B "$build" "${settings[@]}" --log-level=WARNING "$@" >&2
    echo "${settings[*]}" >"$build/.settings"
  fi
}

compile() { cmake --build "$build" --parallel "$(nproc)" "$@" >&2; }

#!/usr/bin/env bash
# Makes each package from a clone of HEAD, deletes the clone and its build, and runs the main job.
#   tests/packages.sh [deb] [fetch-content] [pip]
set -euo pipefail
# shellcheck source=tools/setup/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup/setup.sh"

"$root/tools/dependencies"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# With an empty cache, so that nothing of set-up's StarPU can help.
main_job() {
  TASKRUN_CACHE=$work/cache "$@" | tee printed
  grep -Eq 'columns/s|mm of precipitation' printed
}

refuse_outside_libraries() {
  if ldd "$1" | grep -E 'not found|taskrun|starpu|cudart' | grep -v "=> $work/"; then
    die "$1 needs a library outside of its package"
  fi
}

check_deb() {
  git clone -q "$root" source
  cmake -S source -B build -DTASKRUN_ISAS=all --log-level=WARNING
  cmake --build build --target package
  dpkg-deb --field build/taskrun_*.deb Depends | grep libnetcdf
  apt-get install --simulate ./build/taskrun_*.deb >/dev/null
  dpkg-deb --extract build/taskrun_*.deb deb
  rm -rf source build
  refuse_outside_libraries deb/usr/bin/taskrun
  main_job deb/usr/bin/taskrun deb/usr/share/taskrun/graphs/physics.pb --set columns=100
  cmake -S "$root/examples/fortran" -B model -DCMAKE_PREFIX_PATH="$work/deb/usr"
  cmake --build model
  main_job model/model
}

check_fetch-content() {
  mkdir host
  cp "$root"/examples/{fortran/model.f90,plugin/relax*} host
  cat >host/CMakeLists.txt <<EOF
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX Fortran)
include(FetchContent)
FetchContent_Declare(taskrun GIT_REPOSITORY file://$root GIT_TAG $(git -C "$root" rev-parse HEAD))
FetchContent_MakeAvailable(taskrun)
add_executable(model model.f90)
target_link_libraries(model PRIVATE taskrun::fortran)
taskrun_add_plugin(relaxation relaxation.cpp)
set_target_properties(model relaxation PROPERTIES INSTALL_RPATH \$ORIGIN/../lib)
install(TARGETS model relaxation LIBRARY DESTINATION lib)
EOF
  cmake -S host -B build --log-level=WARNING
  cmake --build build
  cmake --install build --prefix fetched >/dev/null
  rm -rf build
  refuse_outside_libraries fetched/bin/model
  main_job fetched/bin/model
  main_job fetched/bin/taskrun host/relaxed_physics.txtpb --plugin fetched/lib/relaxation.so
}

check_pip() {
  /usr/bin/python3 -m venv environment
  environment/bin/pip install -q "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  refuse_outside_libraries environment/lib/python*/site-packages/taskrun/bin/taskrun
  main_job environment/bin/taskrun physics --set columns=100
  main_job environment/bin/python -c 'import taskrun
print(taskrun.run("physics", {"columns": 100}).report["columns_per_second"], "columns/s")'
}

(($#)) || set -- deb fetch-content pip
for package in "$@"; do
  say "the package: $package"
  "check_$package"
done

#!/usr/bin/env bash
# For CMake: builds our StarPU unless the cache has it, and prints where it is.
set -euo pipefail
# shellcheck source=tools/setup/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

require_debian_12
provide_starpu "$(find_cuda)"

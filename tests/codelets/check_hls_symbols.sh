#!/usr/bin/env bash
# A kernel body may need nothing from outside but mathematics: no heap, no exceptions and no
# virtual tables. Its compile flags rule out later C++, and forced inlining rules out recursion.
set -euo pipefail
symbols=$(nm --demangle "${1:?usage: check_hls_symbols.sh OBJECT}")
grep -q ' T .*sweep_one_by_one' <<<"$symbols"
if grep -E ' U |vtable|typeinfo' <<<"$symbols" |
  grep -Ev ' U ((exp|log|sqrt|fmin|fmax)f?|mem(set|cpy)|_GLOBAL_OFFSET_TABLE_)$'; then
  echo "the kernel bodies must not use the symbols above" >&2
  exit 1
fi

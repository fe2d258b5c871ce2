#!/usr/bin/env bash
# Usage: sanitize.sh PYTHON [PYTEST_ARGUMENT...]
#
# Builds the core with AddressSanitizer and UBSan into PYTHON's environment, and runs the tests.
set -euo pipefail

python=$1
shift
flags="-fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all"
CXXFLAGS="$flags -shared-libsan -gline-tables-only" "$python" -m pip install --quiet \
  --no-build-isolation -Cbuild-dir=build/sanitize -Cinstall.strip=false --editable '.[test]'

# Python is not instrumented, so the runtime and the C++ library that it hooks are loaded first.
runtime=$("$CXX" -print-file-name="libclang_rt.asan-$(uname -m).so")
export LD_PRELOAD="$runtime $("$CXX" -print-file-name=libstdc++.so)"
# CPython does not free everything at exit, and CUDA maps memory into the shadow gap.
export ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1 PYTHONMALLOC=malloc
# Reports go to files, since tests read stderr, where the CPU target's fibers would draw a warning.
reports=$(mktemp -d)
trap 'rm -r "$reports"' EXIT
ASAN_OPTIONS+=:log_path=$reports/report UBSAN_OPTIONS+=:log_path=$reports/report
status=0
"$python" -m pytest "$@" || status=$?
if grep -rh -A40 'ERROR: \|runtime error' "$reports"; then
  status=1
fi
exit "$status"

#!/usr/bin/env bash
# Usage: lint-cpp.sh BUILD_FOLDER
#
# Checks the format of all C, C++ and CUDA files, and runs clang-tidy over the core and the
# C files of the tests and benchmarks.
set -euo pipefail

find benchmarks cpp examples tests -regex '.*\.\(c\|cpp\|cu\|h\)' -print0 |
  xargs -0 clang-format --dry-run --Werror
find cpp -name '*.cpp' -print0 | xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p "$1"
find benchmarks tests -name '*.c' -print0 | xargs -0 -I {} clang-tidy --quiet {} --

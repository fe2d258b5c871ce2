#!/usr/bin/env bash
# Usage: lint-cpp.sh BUILD_FOLDER
#
# Checks the format of all C, C++ and CUDA files, and runs clang-tidy over the core.
set -euo pipefail

git ls-files -z '*.c' '*.cpp' '*.cu' '*.h' | xargs -0 clang-format --dry-run --Werror
git ls-files -z 'cpp/*.cpp' | xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p "$1"

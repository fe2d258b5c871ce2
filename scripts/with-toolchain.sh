#!/usr/bin/env bash
# Usage: with-toolchain.sh COMMAND...
#
# Runs a command with LLVM and its clang on the path. On Debian and Ubuntu it first installs the
# packages that are missing; elsewhere the command runs with the tools that are there.
# LLVM_VERSION chooses a release, and EXTRA_PACKAGES names more packages, with % for that release.
set -euo pipefail

command -v apt-get >/dev/null || exec "$@"

installed() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
available() { apt-cache policy "$1" | grep 'Candidate: [0-9]' >/dev/null; }

apt_get() {
  local elevate=()
  ((EUID == 0)) || elevate=(sudo)
  "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

# Prints the newest supported LLVM release whose development package passes the given test.
newest_llvm() {
  for release in 22 21 20 19; do
    if "$1" "llvm-$release-dev"; then
      echo "$release"
      return
    fi
  done
  return 1
}

if ! version=${LLVM_VERSION:-$(newest_llvm installed || { apt_get update && newest_llvm available; })}; then
  echo "cujit needs LLVM 19 to 22, which this system's packages lack. See https://apt.llvm.org" >&2
  exit 1
fi

read -ra packages <<<"llvm-%-dev clang-% libzstd-dev zlib1g-dev cmake ninja-build ${EXTRA_PACKAGES:-}"
if [[ $(command -v "${PYTHON:-python3}" || echo /usr/bin/python3) == /usr/bin/python3 ]]; then
  packages+=(python3-dev python3-venv)
fi

missing=()
for package in "${packages[@]//%/$version}"; do
  installed "$package" || missing+=("$package")
done
if ((${#missing[@]})); then
  echo "Installing ${missing[*]}" >&2
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
fi

# clang builds the core faster than g++, and clang-tidy can read its precompiled header.
export PATH=/usr/lib/llvm-$version/bin:$PATH CC=${CC:-clang} CXX=${CXX:-clang++}
export LLVM_ROOT=/usr/lib/llvm-$version
exec "$@"

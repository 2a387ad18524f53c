#!/usr/bin/env bash
# Builds the release files into dist/. Usage: tools/package.sh linux
# They are a .tar.gz and a wheel with the same files, for any x86-64 Linux from glibc 2.28 on.
set -euo pipefail
cd "$(dirname "$0")/.."

[ "$*" = linux ] || { echo "Usage: tools/package.sh linux" >&2 && exit 2; }
tools/setup.sh package
[ -e .deps/glibc228/complete ] || { echo "package.sh: this needs micromamba, mamba or conda" >&2 && exit 1; }

umask 022
build=$PWD/build/package
rm -rf "$build/stage" dist/clcache*linux*_x86_64.whl dist/clcache-*-linux-x86_64.tar.gz
/usr/bin/python3 -m pip wheel --quiet --no-deps --wheel-dir dist . \
    --config-settings=build-dir="$build" \
    --config-settings=wheel.tags=py3-none-manylinux_2_28_x86_64 \
    --config-settings=cmake.define.CMAKE_TOOLCHAIN_FILE="$PWD/cmake/Glibc228.cmake" \
    --config-settings=cmake.define.CLCACHE_BUNDLE_FROM="$PWD/.deps/glibc228"

name=clcache-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")-linux-x86_64
cmake --install "$build" --strip --prefix "$build/stage/$name" >/dev/null
tar --create --gzip --file "dist/$name.tar.gz" --owner=0 --group=0 --mode=go=u-w --directory "$build/stage" "$name"
ls dist/*

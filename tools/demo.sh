#!/usr/bin/env bash
# Installs what is missing, builds clcache, and times a real program's first and second start.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh build demo
cmake -S . -B build/demo -G Ninja -DBUILD_TESTING=OFF >/dev/null
cmake --build build/demo
clcache=$PWD/build/demo/bin/clcache

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CLCACHE_DIR=$scratch/cache
export POCL_CACHE_DIR=$scratch/driver CUDA_CACHE_PATH=$scratch/driver MESA_SHADER_CACHE_DIR=$scratch/driver
program=(/usr/bin/python3 examples/arrays.py)

timed() {
    printf '\n%s\n' "$1"
    shift
    TIMEFORMAT='    took %2R s'
    time "$@" >/dev/null
}

echo
/usr/bin/python3 -c 'import pyopencl; print("Device:", pyopencl.get_platforms()[0].get_devices()[0].name)'
echo "The program is examples/arrays.py, which uses PyOpenCL and knows nothing of clcache."
echo "PoCL, NVIDIA and Mesa have caches of their own. Here that is on, but emptied where it says so."

timed "Without clcache, the driver's cache empty:" "${program[@]}"
timed "Without clcache, the driver's cache warm:" "${program[@]}"
rm -rf "$scratch/driver"
timed "First start under clcache, the driver's cache empty:" "$clcache" run -- "${program[@]}"
timed "Waiting for the background worker, which a program never does:" "$clcache" warm --pending
rm -rf "$scratch/driver"
timed "Second start under clcache, the driver's cache empty:" "$clcache" run -- "${program[@]}"
timed "Third start under clcache, the driver's cache warm:" "$clcache" run -- "${program[@]}"

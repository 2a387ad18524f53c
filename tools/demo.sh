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
export XDG_CACHE_HOME=$scratch/driver POCL_CACHE_DIR=$scratch/driver
export CUDA_CACHE_PATH=$scratch/driver MESA_SHADER_CACHE_DIR=$scratch/driver
export PYTHONWARNINGS=ignore # Debian 13's PyOpenCL asks for an optional hash library at each start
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
echo "PyOpenCL and most drivers have caches of their own. Those are on, and emptied where it says so."

timed "Without clcache, the other caches empty:" "${program[@]}"
timed "Without clcache, the other caches warm:" "${program[@]}"
rm -rf "$scratch/driver"
timed "First start under clcache, the other caches empty:" "$clcache" run -- "${program[@]}"
timed "Waiting for the background worker, which a program never does:" "$clcache" warm --pending
rm -rf "$scratch/driver"
timed "Second start under clcache, the other caches empty:" "$clcache" run -- "${program[@]}"
timed "Third start under clcache, the other caches warm:" "$clcache" run -- "${program[@]}"

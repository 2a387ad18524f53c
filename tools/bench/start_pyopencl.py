"""As bench_start, through PyOpenCL and its own cache: start_pyopencl.py FILE OPTIONS."""
import sys
import time
from pathlib import Path

import numpy
import pyopencl

context = pyopencl.Context([pyopencl.get_platforms()[0].get_devices()[0]])
queue = pyopencl.CommandQueue(context)
numbers = numpy.full(256, 0.5, numpy.float32)
buffer = pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
source = Path(sys.argv[1]).read_text()

start = time.perf_counter()
for kernel in pyopencl.Program(context, source).build(sys.argv[2].split()).all_kernels():
    kernel.set_arg(0, buffer)
    pyopencl.enqueue_nd_range_kernel(queue, kernel, (256,), (64,))
pyopencl.enqueue_copy(queue, numbers, buffer)
print((time.perf_counter() - start) * 1000)

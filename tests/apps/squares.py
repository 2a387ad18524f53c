"""One build through PyOpenCL."""
import numpy
import pyopencl

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
queue = pyopencl.CommandQueue(context)
source = "kernel void k(global int* x) { int i = get_global_id(0) + 1; x[i - 1] = i * i; }"
squares = numpy.zeros(4, numpy.int32)
buffer = pyopencl.Buffer(context, pyopencl.mem_flags.WRITE_ONLY, squares.nbytes)
pyopencl.Program(context, source).build().k(queue, squares.shape, None, buffer)
pyopencl.enqueue_copy(queue, squares, buffer)
print(*squares)

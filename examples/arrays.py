"""An ordinary PyOpenCL script. To cache its builds: clcache run -- python3 arrays.py"""
import numpy
import pyopencl
from pyopencl import array, clmath, clrandom, scan

context = pyopencl.Context([pyopencl.get_platforms()[0].get_devices()[0]])
queue = pyopencl.CommandQueue(context)
a = array.arange(queue, 10_000, dtype=numpy.int32)
x = a.astype(numpy.float32)
print(array.sum(a * 2 + 1).get(), array.max(a).get(), array.dot(a & 7, a & 3).get())
print(clmath.sqrt(x).get()[144], (x / 4 - x).get()[8])
print(scan.InclusiveScanKernel(context, numpy.int32, "a+b", neutral="0")(a.copy()).get()[100])
print(clrandom.PhiloxGenerator(context, seed=1).uniform(queue, 3, numpy.float32).get())

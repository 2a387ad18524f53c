"""A small neural network layer, on the first OpenCL device."""
from tinygrad import Tensor

Tensor.manual_seed(1)
inputs, weights = Tensor.rand(32, 64, device="CL"), Tensor.rand(64, 16, device="CL")
print(f"{(inputs @ weights).relu().softmax().max(axis=1).sum().item():.4f}")

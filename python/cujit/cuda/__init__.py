"""Kernels, device memory and streams, under the names of `numba.cuda`."""

"""vectorize, guvectorize and reduce, which generate ordinary kernels."""

"""Routines in plain Python that cujit compiles into the kernels that use them."""

"""GPU code that cujit did not compile: linked into kernels, or loaded and launched as it is."""

"""What runs inside gdb and cuda-gdb. Their Python has neither cujit nor NumPy."""

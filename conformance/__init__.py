"""Runs the test suite in numba-cuda's wheel against cujit."""

"""The commands of `python -m cujit`."""

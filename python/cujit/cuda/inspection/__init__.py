"""Shows what a function was compiled to."""

"""The loops over raw bytes, which numba compiles. They find and copy fields; the rules are elsewhere."""

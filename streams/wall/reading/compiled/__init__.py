"""The loops over raw bytes, which numba compiles. They find and copy fields, and know none of the wall's rules."""

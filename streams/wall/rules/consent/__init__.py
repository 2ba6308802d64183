"""Readers for the IAB's consent strings.

They use only integers, loops and slices, and raise nothing, so that the same code runs as plain Python for a few
strings and compiled by numba for many.
"""

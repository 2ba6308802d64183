"""Spatial preference between cities, after Caverlee, Cheng, Yee, Liew and Liang (2012)."""

"""How the hot loops are compiled."""

from numba import njit

#: Cached on disk, free of the GIL, and dividing as NumPy does. Sums may be reordered, but NaN
#: keeps its meaning: it is how a failed factorisation shows.
compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz", "arcp"}
)

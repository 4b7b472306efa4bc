"""Speed, memory and accuracy measurements. Run one with ``python -m benchmarks.<name>``."""

import os

# Set before any numerical library loads, and inherited by the peers' processes.
for _library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

"""spBayes's ``spLM`` and ``spGLM``, through the interpreter that ``RSCRIPT`` names."""

import os
from pathlib import Path
from typing import Any

from benchmarks.peers import exchange


def sample(problem: dict[str, Any]) -> dict[str, Any]:
    """Return ``draws`` (chain, draw, parameter), CPU ``seconds`` and ``versions``."""
    script = Path(__file__).with_suffix(".R")
    return exchange([os.environ.get("RSCRIPT", "Rscript"), str(script)], problem)

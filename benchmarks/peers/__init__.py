"""One adapter for each peer. The samplers run in their own interpreters and exchange JSON."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def exchange(command: list[str], problem: dict[str, Any]) -> dict[str, Any]:
    """Run ``command problem.json answer.json`` and return the answer."""
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "problem.json"), Path(folder, "answer.json")
        question.write_text(json.dumps(problem))
        subprocess.run([*command, question, answer], check=True, cwd=Path(__file__).parents[2])
        return json.loads(answer.read_text())

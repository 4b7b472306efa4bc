"""The command line that all benchmarks share: select cases, print rows and store them."""

import argparse
import fcntl
import json
import platform
import re
import traceback
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.tables import Results, Row, format_value, tabulate

#: A case returns its row, or several rows by name.
Cases = dict[str, Callable[[], Row | Results]]
Options = argparse.Namespace

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
SMOKE_RESULTS = ROOT / "build" / "smoke"

_PACKAGES = ("skspatial-bayes", "numpy", "scipy", "numba", "scikit-learn")
_PEERS = {"GPBoost": "gpboost", "PyKrige": "pykrige", "GSTools": "gstools"}


def command_line(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the shared options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help="whole parts of names: a, b or a/b selects a/b/c")
    parser.add_argument("--skip", nargs="+", default=[], help="cases to leave out")
    parser.add_argument("--list", action="store_true", help="list the selected cases and stop")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes, stored in build/smoke")
    return parser


def run(
    command: str, cases: Cases, options: Options, show: Callable[[Results], str] = tabulate
) -> Results:
    """Run the selected cases, print the table of all stored rows, and return the new ones."""
    for pattern in options.cases + options.skip:
        if not any(_matches(name, [pattern]) for name in cases):
            raise SystemExit(f"No case matches {pattern!r}. See --list.")
    selected = [
        name
        for name in cases
        if _matches(name, options.cases or [name]) and not _matches(name, options.skip)
    ]
    if options.list or not selected:
        print(*selected, sep="\n")
        return {}
    path = (SMOKE_RESULTS if options.smoke else RESULTS) / f"{command}.json"
    measured: Results = {}
    stored: Results = {}
    broken = []
    for name in selected:
        try:
            result = cases[name]()
        except Exception:  # One broken case should not cost the rest of a long run.
            traceback.print_exc()
            broken.append(name)
            continue
        rows = result if all(isinstance(row, dict) for row in result.values()) else {name: result}
        stored = _merge(path, rows)
        measured |= rows
        for label, row in rows.items():
            print_row(label, row)
    if stored:
        print("\n" + show(stored))
    if broken:
        raise SystemExit(f"These cases raised errors: {', '.join(broken)}.")
    return measured


def print_row(label: str, row: Row) -> None:
    """Print one result on one line."""
    values = ", ".join(f"{key} {format_value(value)}" for key, value in row.items())
    print(f"{label}: {values}", flush=True)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(f"/{pattern}/" in f"/{name}/" for pattern in patterns)


def _merge(path: Path, rows: Results) -> Results:
    """Add rows to the file under a lock, since another process may be running other cases."""
    versions = {"Python": platform.python_version()}
    peers = [package for peer, package in _PEERS.items() if any(peer in name for name in rows)]
    versions |= {package: metadata.version(package) for package in (*_PACKAGES, *peers)}
    for row in rows.values():
        versions |= row.pop("versions", {})
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        stored = json.loads(file.read() or '{"cpu": "", "versions": {}, "rows": {}}')
        stored["cpu"] = _cpu_model()
        stored["versions"] |= versions
        stored["rows"] |= json.loads(json.dumps(rows, default=_plain), parse_float=_rounded)
        text = json.dumps(stored, indent=1)
        file.truncate(0)
        file.write(text + "\n")
    return stored["rows"]


def _plain(value: Any) -> Any:
    return value.item()


def _rounded(text: str) -> float:
    return float(f"{float(text):.5g}")


def _cpu_model() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return models[0] if models else platform.machine()

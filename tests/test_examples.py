import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_example_runs_on_its_default_data(script, tmp_path, monkeypatch, capsys, recwarn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    printed = capsys.readouterr().out
    assert printed
    assert not [each for each in recwarn if issubclass(each.category, UserWarning | RuntimeWarning)]
    if "savefig" in script.read_text(encoding="utf-8"):
        (figure,) = tmp_path.glob("*.png")
        assert figure.name in printed
        assert plt.imread(figure).std() > 0.05

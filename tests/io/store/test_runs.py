import numpy as np
import pytest

from surefoot import InputError, Scores
from surefoot.io.store import runs


@pytest.fixture
def run(tmp_path):
    scores = Scores.from_logits(np.float32([[2, 0], [0, 1]]), ["001", "=1+1"])
    accuracy = {"value": 0.8, "low": 0.5, "high": 0.9}
    return runs.Run(
        tmp_path, ["a.jpg", "\udcff.jpg"], scores, {"method": "auto"}, [], [1], accuracy
    )


def write(run, table):
    with runs.writing_sidecar(run, table):
        table.write_text("path,label\n")
    return table


def test_a_run_comes_back_as_it_was(run, tmp_path):
    back = runs.read_run(write(run, tmp_path / "p.csv"))
    assert vars(back) | {"scores": None} == vars(run) | {"scores": None}
    assert back.fingerprint == run.fingerprint
    np.testing.assert_array_equal(back.scores.logits, run.scores.logits)


def test_no_sidecar_is_left_if_the_table_fails(run, tmp_path):
    with pytest.raises(OSError, match="full"), runs.writing_sidecar(run, tmp_path / "p.csv"):
        raise OSError("full")
    assert not list(tmp_path.iterdir())


def test_a_missing_damaged_or_newer_sidecar_is_named(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "FORMAT_VERSION", runs.FORMAT_VERSION + 1)
        table = write(run, tmp_path / "p.csv")
    sidecar = runs.sidecar_path(table)
    for spoil, cause in [
        (lambda: None, "newer"),
        (lambda: sidecar.write_bytes(sidecar.read_bytes()[:200]), "damaged"),
        (lambda: np.savez(sidecar, logits=np.eye(2)), "damaged"),
        (sidecar.unlink, "keep the two together"),
        (table.unlink, "not a file"),
    ]:
        spoil()
        with pytest.raises(InputError, match=cause):
            runs.read_run(table)

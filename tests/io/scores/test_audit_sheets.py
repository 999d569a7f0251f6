import numpy as np
import pytest

from surefoot import InputError
from surefoot.io.scores.audit_sheets import read_audit
from surefoot.io.scores.files import read_scores

PREDICTED = np.random.default_rng(0).integers(2, size=200)


@pytest.fixture
def read(tmp_path):
    paths = [f"{row}.jpg" for row in range(200)]
    np.savez(tmp_path / "s.npz", logits=np.eye(2)[PREDICTED], filepath=paths)

    def read(header, lines):
        (tmp_path / "a.csv").write_text("\n".join([header, *lines]))
        return read_audit(tmp_path / "a.csv", read_scores(tmp_path / "s.npz"), np.full(200, 0.7))

    return read


@pytest.mark.parametrize(
    ("header", "line"),
    [("row,label", "{0},{2}"), ("row,label", "{1},{2}"), ("row,File,species", "{1},{0}.JPG,{2}")],
)
def test_rows_are_found_by_name_or_by_their_number_from_0_or_1(read, header, line):
    rows = range(150, 20, -2)
    audit, answers, truth = read(
        header, [line.format(row, row + 1, PREDICTED[row]) for row in rows]
    )
    assert (sorted(audit.rows), answers.mean()) == (sorted(rows), 1)
    assert truth.tolist() == PREDICTED[audit.rows].tolist()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["row,label", "7,0", "7,0"], "twice"),
        (["row,label", "0,0", "200,0"], "'200' is none of the 200 rows"),
        (["path,label", "1.jpg,0", "x.jpg,0"], "'x.jpg' is none"),
        (["note,label", "a,0"], "needs a column 'row'"),
    ],
)
def test_a_line_that_fits_no_single_row_is_refused(read, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(lines[0], lines[1:])

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from surefoot import FewShotClassifier, InputError

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(400) % 4
X = 0.35 * RANDOM.normal(size=(4, 64))[TRUTH] + RANDOM.normal(size=(400, 64))
Y = np.where(np.arange(400) < 16, TRUTH, -1)


@parametrize_with_checks([FewShotClassifier()])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_unlabelled_rows_help_and_the_estimate_covers():
    fitted = FewShotClassifier().fit(X, Y)
    accuracy = fitted.score(X[16:], TRUTH[16:])
    assert accuracy > LogisticRegression().fit(X[:16], Y[:16]).score(X[16:], TRUTH[16:]) + 0.05
    estimate = fitted.estimate_accuracy(X[16:])
    assert estimate.low <= accuracy <= estimate.high


def test_suggests_distinct_rows_that_have_no_label():
    rows = FewShotClassifier().fit(X, Y).label_next(X, 10)
    assert len(set(rows)) == 10
    assert (Y[rows] == -1).all()


@pytest.mark.parametrize("scale", [1e-7, 1, 1e6])
def test_names_and_any_scale_survive_saving(scale, tmp_path):
    names = np.array(["cat", "=1+1", "001", "fox", -1], object)
    fitted = FewShotClassifier().fit(scale * X, names[Y])
    fitted.save(tmp_path / "model")
    loaded = FewShotClassifier.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(scale * X), fitted.predict_proba(scale * X))
    assert np.mean(loaded.predict(scale * X) == names[TRUTH]) > 0.8


def test_needs_two_classes():
    with pytest.raises(InputError, match="at least two classes"):
        FewShotClassifier().fit(X, np.where(Y == 0, 0, -1))


def test_needs_nothing_of_the_vision_extra():
    script = (
        "import sys; from surefoot import FewShotClassifier;"
        "sys.exit(bool({'torch', 'openvino', 'surefoot.classifier'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0

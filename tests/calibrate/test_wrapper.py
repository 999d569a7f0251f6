import pytest
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from surefoot.calibrate import CalibratedClassifier

X, Y = make_classification(3000, n_informative=4, n_redundant=14, n_classes=3, random_state=0)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_check_estimator():
    check_estimator(CalibratedClassifier())


@pytest.mark.parametrize("frozen", [False, True])
def test_naive_bayes_is_repaired(frozen):
    plain = GaussianNB().fit(X[:1000], Y[:1000])
    model = CalibratedClassifier(FrozenEstimator(plain) if frozen else plain)
    model.fit(X[1000:2000], Y[1000:2000])
    before, after = (log_loss(Y[2000:], m.predict_proba(X[2000:])) for m in (plain, model))
    assert after < 0.8 * before


def test_margins_become_probabilities_and_names_are_kept():
    names = ["y" if label == 1 else "x" for label in Y]
    model = CalibratedClassifier(LinearSVC(), method="platt").fit(X, names)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(1 / 3, abs=0.02)
    assert set(model.predict(X)) == {"x", "y"}

import numpy as np
import pytest
from matplotlib.figure import Figure

from surefoot import InputError, metrics
from surefoot.estimate import Estimate
from surefoot.estimate.outlook import class_outlooks
from surefoot.report import plots, style, words
from surefoot.scores import Scores

CONFIDENCE = np.random.default_rng(0).beta(4, 1, 5000)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_reliability_draws_each_bin(ax):
    seen = metrics.Outcomes.from_arrays([0.3, 0.3, 0.9, 0.9], [0, 1, 1, 1])
    assert plots.reliability(ax, metrics.reliability(seen)) is ax
    np.testing.assert_allclose(ax.collections[0].get_offsets(), [[0.3, 0.5], [0.9, 1]])


def test_expected_reliability_is_the_diagonal_when_the_estimate_is_the_mean_confidence(ax):
    mean = CONFIDENCE.mean()
    plots.expected_reliability(ax, CONFIDENCE, Estimate(mean, mean - 0.1, mean + 0.1))
    np.testing.assert_allclose(ax.lines[0].get_ydata(), ax.lines[0].get_xdata(), atol=0.01)


def test_expected_risk_matches_the_measured_curve_of_calibrated_answers(ax):
    right = np.random.default_rng(1).random(len(CONFIDENCE)) < CONFIDENCE
    measured = metrics.risk_coverage(metrics.Outcomes(CONFIDENCE, right))
    plots.expected_risk_coverage(ax, CONFIDENCE, Estimate.of_proportion(right.mean(), 100))
    coverage, risk = ax.lines[0].get_data()
    expected = np.interp(coverage, measured.coverage, measured.risk)
    np.testing.assert_allclose(risk, expected, atol=0.02)


def test_class_counts_shows_the_largest_classes_first(ax):
    plots.class_counts(
        ax,
        class_outlooks(
            Scores.from_logits(9 * np.eye(100).repeat(range(100), 0)), Estimate(0.9, 0.8, 1)
        ),
    )
    assert [bar.get_width() for bar in ax.patches] == list(range(99, 99 - plots.MAX_BARS, -1))
    assert ax.get_yticklabels()[0].get_text() == "99"


def test_many_cameras_are_rows_with_distinct_names_and_no_line_between_them(ax):
    values = np.linspace(0.2, 0.8, 24)
    names = [f"northern reserve, camera {n:02}, facing the river" for n in range(24)]
    plots.estimates(
        ax, {n: Estimate(v, v - 0.1, v + 0.1) for n, v in zip(names, values, strict=True)}
    )
    np.testing.assert_allclose(ax.lines[0].get_xdata(), values)
    assert ax.lines[0].get_linestyle() == "None"
    assert all(f"{n:02}" in label.get_text() for n, label in enumerate(ax.get_yticklabels()))


def test_measured_values_are_drawn_over_a_series_at_their_times(ax):
    estimated = {day: Estimate(0.8, 0.7, 0.9) for day in (1, 2, 9)}
    plots.over_time(ax, {1: "a", 2: "b", 9: "c"}, estimated, {2: metrics.Interval(0.6, 0.5, 0.7)})
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 0.8], [2, 0.8], [9, 0.8]],
        [[2, 0.6]],
    ]


def test_a_plot_is_saved_only_in_a_known_format(tmp_path):
    with style.figure() as figure:
        plots.confidence_histogram(figure.subplots(), {"$\\frac{$": CONFIDENCE})
        style.save(figure, tmp_path / "plot.png")
        with pytest.raises(InputError, match=r"\.png"):
            style.save(figure, tmp_path / "plot.csv")
    assert [path.read_bytes()[1:4] for path in tmp_path.iterdir()] == [b"PNG"]


@pytest.mark.parametrize(
    ("fraction", "text"),
    [(0, "0%"), (0.004, "<1%"), (0.874, "87%"), (0.996, ">99%"), (1, "100%"), (None, "–")],
)
def test_a_share_never_rounds_to_certainty(fraction, text):
    assert words.share(fraction) == text

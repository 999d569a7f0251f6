import numpy as np
import pytest

from surefoot.adapt.folds import held_out_folds


@pytest.mark.parametrize("seed", range(20))
def test_no_fold_splits_a_group_or_takes_a_whole_class(seed):
    random = np.random.default_rng(seed)
    labels, groups = random.integers(5, size=30), random.integers(12, size=30)
    folds = held_out_folds(labels, groups)
    assert np.sum(folds, axis=0).max() == 1
    for held in folds:
        assert not set(groups[held]) & set(groups[~held])
        assert set(labels[~held]) == set(labels)


def test_balanced_shots_are_spread_evenly():
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(3), 8))
    folds = held_out_folds(labels, np.arange(24))
    assert [np.bincount(labels[held]).tolist() for held in folds] == [[2, 2, 2]] * 4


@pytest.mark.parametrize(
    ("labels", "groups"), [([0, 1, 2], [0, 1, 2]), ([0, 0, 1, 1], [5, 5, 6, 6]), ([], [])]
)
def test_nothing_is_held_out_if_nothing_can_be_spared(labels, groups):
    assert held_out_folds(np.array(labels, int), np.array(groups, int)) == []

import pytest

from surefoot import InputError
from surefoot._utils.priors import parse_prior

CLASSES = ["cat", "dog, wild", "a=b"]


@pytest.mark.parametrize(
    "prior",
    [
        "0.5,0.25,0.25",
        "50%, 25%, 25%",
        [20, 10, 10],
        "cat=0.5",
        "dog, wild=1, cat=2, a=b=1",
        {"cat": 0.5, "a=b": 0.25},
    ],
)
def test_every_spelling_gives_the_same_shares(prior):
    assert parse_prior(prior, CLASSES) == pytest.approx([0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("0.5,0.5", "2 numbers for 3 classes"),
        ("fox=0.5", "names 'fox'"),
        ("cat=0.2,cat=0.3", "twice"),
        ("cat=90", "no share for"),
        ("1,-1,1", "'-1' in the prior"),
        ("1,nan,1", "'nan' in the prior"),
        ("0,0,0", "add up to 0"),
        ("cat=0.5,dog", "Cannot read 'dog'"),
    ],
)
def test_a_bad_prior_names_its_fault(prior, message):
    with pytest.raises(InputError, match=message):
        parse_prior(prior, CLASSES)

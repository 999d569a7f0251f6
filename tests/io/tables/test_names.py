import pytest

from surefoot import InputError
from surefoot.classifier.names import merge_names, parse_names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\N{BYTE ORDER MARK}red deer\r\n\r\nfox \r\n001\r\nFox\r\n"),
        ("a.txt", "red deer, fox,001\n"),
        ("species", "# Seen here\nSpecies\nred deer\nfox\n001"),
        ("a.csv", "red deer\nfox\n001\n"),
        ("a.csv", "id;Common Name;notes\n1;red deer;shy\n2;fox;\n3;001;\n"),
        ("a.csv", "0,red deer\n1,fox\n2,001\n"),
        ("a.json", '{"0": "red deer", "1": "fox", "2": "001"}'),
        ("a.json", '{"red deer": 0, "fox": 1, "001": 2}'),
    ],
)
def test_a_file_of_names(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert parse_names(str(tmp_path / name)) == ("red deer", "fox", "001")


def test_a_missing_file_does_not_become_a_class():
    with pytest.raises(InputError, match=r"names\.txt does not exist"):
        parse_names("names.txt")


@pytest.mark.parametrize(
    "names", [("Two", "two"), ("1", "1.0"), ("Mus sp", "Mus sp."), ("red deer", "red_deer")]
)
def test_two_spellings_are_never_two_classes(names):
    with pytest.raises(InputError, match="differ only"):
        merge_names(names[:1], names[1:])

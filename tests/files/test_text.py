import csv

import pytest

from mottle import InputError
from mottle.io import read_json
from mottle.io.text import write_csv


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_opens_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "a.json").write_text('{\n"format": 1,\n"name": "Größe"}\n\n', encoding, newline="\r\n")
    assert read_json(tmp_path / "a.json") == {"format": 1, "name": "Größe"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1,}', "line 1"),
        ("[]", "not written by mottle"),
        ('{"format": 2}', "format 2"),
        ("[" * 10**5, "JSON"),
    ],
    ids=range(4),
)
def test_bad_json_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_json(tmp_path / "a.json")


def test_text_stays_text_in_a_csv(tmp_path):
    row = ["=1+1", " @SUM(A1)", "\t-2+3", 'a,"b"\n', "Größe", -1.5, None, float("nan")]
    write_csv(tmp_path / "a.csv", list("abcdefgh"), [row])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream))[1] == ["'=1+1", "' @SUM(A1)", "'\t-2+3", 'a,"b"\n', "Größe", "-1.5", "", ""]

import csv

import pytest

from tokenhpe_ros.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows_of(capsys):
    """What `tokenhpe predict` prints, with its numbers as numbers."""

    def value(text):
        try:
            return float(text)
        except ValueError:
            return text

    def run(*arguments, status=0):
        assert main(["predict", *map(str, arguments)]) == status
        rows = csv.DictReader(capsys.readouterr().out.splitlines())
        return [{name: value(text) for name, text in row.items()} for row in rows]

    return run

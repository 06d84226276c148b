import re

import pytest
from helpers import ROOT

from tools.parameter_tables import tables

PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_documented_parameters_are_the_declared_ones():
    text = (ROOT / "docs" / "node.md").read_text()
    assert [table for table in tables() if table not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_terms_of_code_weights_and_data_stand_separately():
    rows = re.findall(r"^\| (Code|Weights|Training data) \|", PAGES[1].read_text(), re.MULTILINE)
    assert rows == ["Code", "Weights", "Training data"]

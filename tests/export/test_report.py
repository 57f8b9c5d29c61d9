import json
from html.parser import HTMLParser

import pytest

import batchlens
from batchlens.checks.registry import FEED_RULES, RULES, load_rules
from batchlens.checks.run import check_feed
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.export.report import report_html
from batchlens.readers.opening import open_feed
from tests.checks.making import END, IGNORE, causal, texts


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text, self.marked, self._in_marked = set(), "", [], False
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._in_marked = "marked" in dict(attributes).get("class", "")

    def handle_data(self, data):
        self.text += data
        self.marked += [data] * self._in_marked
        self._in_marked = False


def never_stops():
    batch = causal(texts(start=()), pad=END)
    batch["labels"][batch["input_ids"] == END] = IGNORE
    return {**batch, "<script>x</script>": batch["input_ids"] * 0.5}


def test_the_page_marks_the_cells_and_keeps_names_as_text():
    feed = CapturedFeed([to_batch(never_stops())], Recipe())
    page = Page(report_html(feed, check_feed(feed), "<img src=x>"))
    assert page.marked == ["-100"] * 3
    assert not page.tags & {"script", "img", "link"}
    for words in ("<img src=x>", "<script>x</script>", "5 of 5 rows", "Batch 1, row 1, step 9"):
        assert words in page.text


@pytest.mark.parametrize(
    ("name", "content", "options", "code"),
    [
        ("lines.txt", "one <b> two three four\nfive\n", {"max_length": 4}, "truncation"),
        (
            "flat.csv",
            "a,b\n" + "".join(f"{i * i},7\n" for i in range(20)),
            {"features": "a,b"},
            "constant-feature",
        ),
    ],
)
def test_corpora_and_series_get_a_page_too(tmp_path, name, content, options, code):
    (tmp_path / name).write_text(content)
    feed = open_feed(tmp_path / name, Recipe().changed(**options))
    page = Page(report_html(feed, check_feed(feed), name))
    assert code in page.text
    assert "table" in page.tags
    assert code in batchlens.check(tmp_path / name, **options).codes


def test_a_report_reads_in_a_terminal_a_notebook_and_a_test():
    report = batchlens.check(never_stops())
    assert (bool(report), report.passed, report.codes) == (False, False, ["eos-not-trained"])
    assert repr(report).startswith("1 error in 1 batch (5 rows).")
    assert "[-100]" in str(report)
    assert Page(report._repr_html_()).marked == ["-100"]
    (finding,) = json.loads(json.dumps(report.as_json()))["findings"]
    assert finding["places"][0] == {"batch": 0, "field": "labels", "row": 0, "steps": [4, 5]}
    assert batchlens.check(causal())


def test_the_manual_lists_every_code():
    from importlib.resources import files

    manual = files("batchlens_resources") / "manual"
    page = "".join((manual / name).read_text("utf-8") for name in ("findings.md", "model.md"))
    for kind in Kind:
        load_rules(kind)
    codes = [*RULES, *(code for rule in FEED_RULES for code in rule.codes)]
    assert [code for code in codes if f"`{code}`" not in page] == []

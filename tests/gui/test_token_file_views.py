import polars as pl
import pytest

from batchlens.gui.tabs import tabs_for
from tests.tiny_tokenizer import END, byte_pairs
from tests.token_files import documents, write_megatron, write_raw


@pytest.fixture
def tokenizer(tmp_path):
    (tmp_path / "tokenizer.json").write_text(byte_pairs(), "utf-8")
    return str(tmp_path / "tokenizer.json")


def write_table(path, texts):
    pl.DataFrame({"input_ids": texts, "labels": texts}).write_parquet(path)
    return path


@pytest.mark.parametrize("is_named", [False, True], ids=["ids", "tokenizer"])
@pytest.mark.parametrize(
    ("write", "settings"), [(write_raw, {}), (write_table, {}), (write_table, {"pack": "wrapped"})]
)
def test_every_view_draws_a_token_file(driver, tmp_path, tokenizer, write, settings, is_named):
    path = write(tmp_path / "ids.bin", documents(12))
    driver.open(path, tokenizer=tokenizer if is_named else None, **settings)
    driver.document.select(row=0, step=2)
    names = [tab.name for tab in tabs_for(driver.document.feed, driver.document.batch)]
    assert {"documents", "vocabulary", "reading"} <= set(names)
    for name in names:
        assert driver.pixels(driver.view(name)).std() > 1
        assert driver.document.problem is None, name


def test_a_document_and_its_cells_lead_to_each_other(driver, tmp_path):
    texts = documents()
    view = driver.open(write_raw(tmp_path / "ids.bin", texts), "documents")
    assert "name the tokenizer" in view.summary.text()
    driver.document.change(eos_id=END)
    driver.settle()
    assert view.summary.text().startswith("40 documents")
    view.table.chosen.emit(30, 0)
    driver.settle()
    chosen = driver.document.selection
    assert (chosen.batch * 32 + chosen.row) * 64 + chosen.step == sum(map(len, texts[:30]))
    driver.document.select(batch=0, row=0, step=0)
    driver.settle()
    assert view.table.current == 0


def test_a_document_with_no_end_token_is_marked(driver, tmp_path, tokenizer):
    texts = documents()
    texts[7].pop()
    view = driver.open(
        write_megatron(tmp_path / "ids.bin", texts), "documents", tokenizer=tokenizer
    )
    assert [n for n in range(40) if "(no end)" in view.table.texts(n)[2]] == [7]
    assert [finding.code for finding in driver.document.report.findings] == ["eos-missing"]

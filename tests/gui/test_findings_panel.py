import numpy as np

from batchlens.gui.panels.findings_panel import AccountLabel
from tests.checks.making import causal


def test_the_account_unfolds_below_a_finding_and_keeps_names_as_text(driver, tmp_path):
    batch = causal() | {"<b>": np.ones(5), "attention_mask": np.ones((5, 11), int)}
    np.savez(tmp_path / "b.npz", **batch)
    driver.open(tmp_path / "b.npz")
    panel = driver.window.workspace.findings
    assert "1 field unchecked" in panel.summary.text()
    account = panel.findChildren(AccountLabel)[-1]
    assert "as ids" not in account.text()
    account.linkActivated.emit("account")
    for words in ("input_ids as ids", "5 rows of 11 steps", "&lt;b&gt;"):
        assert words in account.text()

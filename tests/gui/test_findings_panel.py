import numpy as np

from tests.checks.making import causal


def test_the_account_is_one_click_from_a_finding_and_keeps_names_as_text(driver, tmp_path):
    batch = causal() | {"<b>": np.ones(5), "attention_mask": np.ones((5, 11), int)}
    np.savez(tmp_path / "b.npz", **batch)
    driver.open(tmp_path / "b.npz")
    panel = driver.window.workspace.findings
    assert "1 field unchecked" in panel.summary.text()
    assert not panel.account.isVisible()
    driver.click(panel.account_button)
    assert (panel.account.isVisible(), panel.rows[0].isVisible()) == (True, False)
    for words in ("input_ids as ids", "5 rows of 11 steps", "&lt;b&gt;"):
        assert words in panel.account.text()
    driver.click(panel.account_button)
    assert panel.rows[0].isVisible()

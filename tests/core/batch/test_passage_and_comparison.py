import numpy as np
import pytest

from batchlens.core.batch.comparison import Outcome, compare_batches, compare_findings
from batchlens.core.batch.passage import Use, read_passage
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.roles import guess_roles
from batchlens.core.finding import Finding, Severity, Skipped
from batchlens.core.recipe.settings.facts import Facts

LETTERS = {Use.TRAINED: "T", Use.IGNORED: "-", Use.PADDING: "p", Use.TRAINED_PADDING: "!"}
INPUTS = {"input_ids": [[5, 6, 7, 8, 0, 0]], "attention_mask": [[1, 1, 1, 1, 0, 0]]}
X = -100


@pytest.mark.parametrize(
    ("labels", "facts", "uses", "predicted"),
    [
        ([5, 6, 7, 8, X, X], Facts(task="causal-lm"), "-TTTpp", [6, 7, 8]),
        ([6, 7, 8, X, X, X], Facts(task="causal-lm"), "-TTTpp", [6, 7, 8]),
        ([X, X, 7, 8, 0, 0], Facts(task="causal-lm"), "--TT!!", [7, 8, 0, 0]),
        ([X, 9, X, X, X, X], Facts(task="masked-lm"), "-T--pp", [9]),
    ],
    ids=["the model shifts", "shifted already", "padding in the loss", "masked"],
)
def test_the_trained_tokens_are_those_predicted_after_the_shift(labels, facts, uses, predicted):
    batch = guess_roles(to_batch(INPUTS | {"labels": [labels]}), facts)[0]
    passage = read_passage(batch, batch.fields[0], facts, 0)
    assert "".join(LETTERS[use] for use in passage.uses) == uses
    assert passage.targets[passage.predicts].tolist() == predicted
    assert passage.pieces().tolist() == [0, 1, 2, 3, 4, 6]


def test_each_of_two_texts_in_a_batch_has_its_own_mask():
    fields = {f"chosen_{name}": rows for name, rows in INPUTS.items()}
    fields["rejected_input_ids"] = [[5, 6, 0, 0, 0, 0]]
    fields["rejected_attention_mask"] = [[1, 1, 0, 0, 0, 0]]
    batch = guess_roles(to_batch(fields), Facts())[0]
    passage = read_passage(batch, batch.named("rejected_input_ids"), Facts(), 0)
    assert (passage.uses == Use.PADDING).sum() == 4


def test_cells_are_compared_by_value_and_fields_by_name_or_role():
    before = {"input_ids": [[5, 6]], "x": [[np.nan, 1.0]], "rows": [[1, 0], [2]], "id": ["a"]}
    after = {"tokens": [[5, 7, 8]], "x": [[np.nan, np.nan]], "rows": [[1], [2, 0]], "id": [3]}
    changes = compare_batches(*(guess_roles(to_batch(one), Facts())[0] for one in (before, after)))
    assert {change.name: change.differences for change in changes} == {
        "input_ids → tokens": ["1 cell changed", "(1, 2) → (1, 3)"],
        "x": ["1 cell changed"],
        "rows": ["2 cells changed"],
        "id": ["1 cell changed", "str → int64"],
    }
    assert changes[0].changed_after.tolist() == [[False, True, True]]


def test_a_fault_is_not_gone_because_its_check_was_skipped():
    a, b, c, d = (Finding(code, Severity.ERROR, "") for code in "abcd")
    outcomes = compare_findings([a, b, c], [c, d], [Skipped("b", "pad_id")])
    assert outcomes == [
        (Outcome.NEW, d),
        (Outcome.STAYS, c),
        (Outcome.UNCHECKED, b),
        (Outcome.GONE, a),
    ]

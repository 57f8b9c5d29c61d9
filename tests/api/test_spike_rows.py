"""Which row a watched call blames, against the loss of each row worked out again."""

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.readers.batches import open_batches

LOSSES = {
    "flat": lambda logits, labels: cross_entropy(logits.flatten(0, 1), labels.flatten()),
    "classes second": lambda logits, labels: cross_entropy(logits.mT, labels),
    "shifted": lambda logits, labels: cross_entropy(logits[:, :-1].mT, labels[:, 1:]) / 4,
    "smoothed": lambda logits, labels: cross_entropy(logits.mT, labels, label_smoothing=0.1),
}


class DislikesNine(nn.Module):
    def __init__(self, loss):
        super().__init__()
        self.bias, self.loss = nn.Parameter(-8.0 * (torch.arange(10) == 9)), loss

    def forward(self, input_ids, labels):
        return {"loss": self.loss(self.bias.expand(*input_ids.shape, -1), labels)}


def blamed(folder, model, poisoned_rows):
    with batchlens.watch(model, folder):
        for row in poisoned_rows:
            ids = torch.randint(2, 9, (5, 12), generator=torch.Generator().manual_seed(row))
            ids[row, 3:8] = 9
            labels = ids.clone()
            # This short row has the highest mean, but adds little to the loss.
            labels[4], labels[4, 5] = -100, 9
            model(ids, labels)["loss"].backward()
    return open_batches(folder, Recipe()).call_log.by_rank[0]["worst_row"].tolist()


@pytest.mark.parametrize("loss", LOSSES)
def test_the_row_that_adds_most_to_a_cross_entropy(tmp_path, loss):
    assert blamed(tmp_path, DislikesNine(LOSSES[loss]), [2, 0, 3]) == [2, 0, 3]


def test_offloaded_activations_are_left_alone(tmp_path):
    def unpack(saved):
        return saved.pop()  # a second reading would fail

    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: [tensor], unpack):
        assert blamed(tmp_path, DislikesNine(LOSSES["flat"]), [2]) == [-1]


def test_the_report_of_a_run_leads_to_the_row_of_its_worst_spike(tmp_path):
    model = DislikesNine(LOSSES["flat"])
    with batchlens.watch(model, tmp_path):
        for call in range(8):
            ids = torch.randint(2, 9, (4, 12), generator=torch.Generator().manual_seed(call))
            if call == 6:
                ids[2, ::2] = 9
            model(ids, ids)
    assert "at iteration 6, batch 7, row 2." in str(batchlens.check(tmp_path))

import copy
import pickle

import lightning
import pytest
import torch

import batchlens
from batchlens.readers.batches import read_stored


class Forecaster(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def forward(self, x):
        return self.layer(x)

    def training_step(self, batch, index):
        return {"loss": (self(batch[0]) - batch[1]).square().mean()}

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


@pytest.mark.filterwarnings("ignore:::(?!batchlens).*")
def test_a_module_is_watched_with_its_targets_and_its_copies_train_unwatched(tmp_path):
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    windows = torch.utils.data.TensorDataset(torch.ones(8, 5, 2), torch.zeros(8, 5, 1))
    module = Forecaster()
    with batchlens.watch(module, tmp_path):
        for one in (copy.deepcopy(module), pickle.loads(pickle.dumps(module)), module):
            trainer = lightning.Trainer(accelerator="cpu", max_epochs=1, **quiet)
            trainer.fit(one, torch.utils.data.DataLoader(windows, 4))
    stored = read_stored(tmp_path)
    assert stored.call_log.by_rank[0]["has_loss"].tolist() == [1, 1]
    assert [field.values.shape for field in stored.batches[1].fields] == [(4, 5, 2), (4, 5, 1)]

import importlib

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import batchlens
from tests.small_models import Writer, next_tokens, token_loss

pytestmark = pytest.mark.filterwarnings("ignore")


def module(library="lightning", **options):
    class Module(importlib.import_module(library).LightningModule):
        """It has no `forward`, as many have not."""

        def __init__(self):
            super().__init__()
            self.network, self.losses = Writer(**options), []

        def training_step(self, batch, batch_idx):
            loss = token_loss(self.network(batch[0]), batch[1])
            self.log("loss", loss)
            self.losses.append(loss.item())
            return {"loss": loss}

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    torch.manual_seed(0)
    return Module()


def loader():
    return DataLoader(TensorDataset(*next_tokens()), 2, shuffle=True)


@pytest.mark.parametrize("library", ["lightning", "pytorch_lightning"])
@pytest.mark.parametrize("causal", [True, False])
def test_the_training_step_is_what_is_measured(library, causal):
    report = batchlens.check(loader(), model=module(library, causal=causal))
    assert report.codes == ([] if causal else ["sees-future"])
    assert report.measured.facts["model_shifts"] is False


def test_fitting_is_the_same_with_a_check_before_each_epoch():
    import lightning

    def outcome(look):
        class Looking(lightning.Callback):
            def on_train_epoch_start(self, *_):
                look()

        quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
        trainer = lightning.Trainer(accelerator="cpu", max_epochs=2, callbacks=Looking(), **quiet)
        trainer.fit(own, batches)
        return own.losses, [weight.tolist() for weight in own.parameters()]

    own, batches = module(), loader()
    looked = outcome(lambda: batchlens.check(batches, model=own).measured.results[0])
    own, batches = module(), loader()
    assert looked == outcome(lambda: None)

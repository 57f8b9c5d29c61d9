"""Where a trainer turns one batch into a loss, which is where `watch` listens."""

from collections.abc import Mapping
from typing import Any

from batchlens.integrations import lightning
from batchlens.integrations.setup import descends_from
from batchlens.integrations.transformers import pretrained_model

# Hugging Face's `Trainer` passes the number of labels in a whole optimizer step by this name.
LABELS_IN_STEP = "num_items_in_batch"
_SHIFTING_LOSSES = ("ForCausalLM", "ForConditionalGeneration")


class TrainingStep:
    """A method that gets a batch and returns its loss. This one is Lightning's."""

    method = "training_step"

    def __init__(self, owner: Any, holder: Any) -> None:
        """`holder` is the trainer, or a module that will be given one."""
        self.owner, self._holder = owner, holder

    @property
    def trainer(self) -> Any:
        """None while there is none."""
        return getattr(self._holder, "_trainer", self._holder)

    @property
    def is_training(self) -> bool:
        return self.trainer is not None

    def position(self) -> tuple[int, int]:
        """The optimizer step that is being prepared, from 1, and the epoch, from 0."""
        return self.trainer.global_step + 1, self.trainer.current_epoch

    def model_and_batch(self, arguments: list[Any]) -> tuple[Any, Any]:
        """The model is None if its own arguments would add nothing to the batch."""
        return None, arguments[0]

    def own_loss(self, loss: Any, given: Mapping[str, Any], fed: Mapping[str, Any]) -> Any:
        """`given` are the method's keywords, and `fed` the batch with the model's keywords."""
        return loss


class _ComputeLoss(TrainingStep):
    """Of Hugging Face's `Trainer`, and so of TRL and sentence-transformers."""

    method = "compute_loss"

    @property
    def is_training(self) -> bool:
        return bool(self.owner.is_in_train)

    def position(self) -> tuple[int, int]:
        return self.owner.state.global_step + 1, int(self.owner.state.epoch or 0)

    def model_and_batch(self, arguments: list[Any]) -> tuple[Any, Any]:
        return arguments[0], arguments[1]

    def own_loss(self, loss: Any, given: Mapping[str, Any], fed: Mapping[str, Any]) -> Any:
        trainer, in_step = self.owner, given.get(LABELS_IN_STEP)
        # A subclass with a loss of its own often ignores the count.
        is_divided = (
            LABELS_IN_STEP in fed
            or getattr(trainer, "compute_loss_func", None)
            or descends_from(trainer, "trl", "SFTTrainer")
        )
        if in_step is None or not is_divided:
            return loss
        if getattr(trainer.args, "average_tokens_across_devices", False):
            sharing = trainer.get_tp_size() if hasattr(trainer, "get_tp_size") else 1
            loss = loss / max(trainer.accelerator.num_processes // sharing, trainer.args.n_gpu, 1)
        return mean_over_own_labels(loss, {**fed, LABELS_IN_STEP: in_step}, trainer.model)


def training_step_of(target: Any) -> TrainingStep | None:
    if descends_from(target, "transformers", "Trainer"):
        return _ComputeLoss(target, target)
    if lightning.is_trainer(target):
        return TrainingStep(target.strategy, target)
    if lightning.is_module(target):
        return TrainingStep(target, target)
    return None


def mean_over_own_labels(loss: Any, fed: Mapping[str, Any], model: Any) -> Any:
    """Divided by the labels of a whole optimizer step, a long batch would look like a spike."""
    in_step, labels = fed.get(LABELS_IN_STEP), fed.get("shift_labels", fed.get("labels"))
    if in_step is None or labels is None:
        return loss
    # Counted as `Trainer` counts, so that without accumulation the loss is the one in its log.
    model = pretrained_model(model)
    shifts = getattr(model, "loss_type", None) in _SHIFTING_LOSSES
    if shifts and not model.config.is_encoder_decoder and "shift_labels" not in fed:
        labels = labels[..., 1:]
    own = labels.ne(-100).sum().clamp(min=1).to(loss.device)
    return loss.float() * (in_step / own)

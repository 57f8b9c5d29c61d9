import numpy as np
import pytest

from tests.checks.making import (
    IGNORE,
    alarms,
    padded,
)


def spoken(frames, transcripts, layout):
    lengths, frames = np.array([*map(len, transcripts)]), np.array(frames)
    sound = np.random.default_rng(0).normal(size=(len(frames), frames.max(), 6)).astype("f")
    sound[np.arange(frames.max()) >= frames[:, None]] = 0
    if layout == "flat":
        return sound, np.concatenate(transcripts), frames, lengths
    if layout == "time first":
        return {
            "log_probs": sound.swapaxes(0, 1),
            "targets": padded(transcripts, 0),
            "target_lengths": lengths,
            "input_lengths": frames,
        }
    if layout == "padded":
        return sound, padded(transcripts, 0), frames, lengths
    mask = padded([[1] * (count * 320 + 80) for count in frames], 0)
    wave = np.random.default_rng(0).normal(size=mask.shape).astype("f") * mask
    return {"input_values": wave, "attention_mask": mask, "labels": padded(transcripts, IGNORE)}


@pytest.mark.parametrize("layout", ["flat", "padded", "time first", "waveform"])
@pytest.mark.parametrize(("frames", "wanted"), [(6, []), (5, ["target-too-long"])])
def test_a_ctc_target_needs_a_frame_between_equal_labels(layout, frames, wanted):
    batch = spoken([12, frames, 9], [[3, 4, 5], [7, 8, 8, 2, 9], [5, 6, 2, 4]], layout)
    assert alarms(batch, task="ctc", pad_id=0) == wanted


def test_ctc_targets_that_are_padded_with_the_blank():
    batch = spoken([12, 8, 9], [[3, 4, 5], [7, 8, 2, 9], [5, 6, 2, 4]], "waveform")
    batch["labels"] = batch["labels"].clip(0)
    assert alarms(batch, task="ctc", pad_id=0) == ["padding-in-loss"]

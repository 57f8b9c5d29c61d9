"""Every finding about batches: how grave it is, what it does to training, and how to fix it."""

from typing import NamedTuple

from batchlens.core.finding import Severity

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE


class FindingKind(NamedTuple):
    severity: Severity
    effect: str
    fix: str
    # Codes that are silent on a row where one of these was found, since it is their cause.
    explained_by: tuple[str, ...] = ()


# A cause stands before what it explains.
CATALOGUE = {
    "no-length": FindingKind(
        ERROR,
        "A DataLoader cannot draw indices from it, and raises a TypeError.",
        "Add __len__, or make it an IterableDataset with __iter__.",
    ),
    "inconsistent-items": FindingKind(
        ERROR,
        "The collator fails, or drops fields, on whichever batch first mixes the two kinds.",
        "Return the same fields from every item, and filter out bad items beforehand.",
    ),
    "ragged": FindingKind(
        ERROR,
        "The field cannot become a tensor, and its steps do not line up with the others.",
        "Pad this field in the collator too. Pad labels with the ignore id.",
    ),
    "axes-swapped": FindingKind(
        ERROR,
        "The model reads rows as steps, and so mixes unrelated examples.",
        "Transpose the first two axes, or give the layer the other batch_first.",
    ),
    "missing-feature-axis": FindingKind(
        ERROR,
        "A recurrent layer takes this for one sequence, with the rows as its steps. "
        "It raises only if input_size differs from the length.",
        "Add the feature axis with unsqueeze(-1).",
    ),
    "ids-not-integer": FindingKind(
        ERROR,
        "An embedding refuses floats, and scaled ids no longer point at their tokens.",
        "Keep token ids as int64, and leave them out of any scaling.",
    ),
    "id-out-of-range": FindingKind(
        ERROR,
        "The embedding lookup fails, even under a mask; on a GPU, with a device-side assert.",
        "Resize the embedding after adding tokens, or use the model's own tokenizer.",
    ),
    "float-mask-added": FindingKind(
        ERROR,
        "The mask is added to the scores, so it hides nothing.",
        "Pass a bool mask, or use 0 to keep a step and -inf to hide it.",
    ),
    "mask-inverted": FindingKind(
        ERROR,
        "The model attends to what should be hidden, and hides the rest.",
        "Invert the mask. True keeps a step for Hugging Face and scaled_dot_product_attention, "
        "and hides it for nn.Transformer and nn.MultiheadAttention.",
    ),
    "empty-row": FindingKind(
        ERROR,
        "Attention and mean pooling over nothing can give NaN, and pack_padded_sequence raises.",
        "Filter out empty examples before batching.",
    ),
    "pad-id-in-text": FindingKind(
        WARNING,
        "Real tokens are hidden from the model as if they were padding.",
        "Build the mask from the rows' lengths, or give padding an id of its own.",
    ),
    "padding-attended": FindingKind(
        ERROR,
        "The model reads padding as text, so a row's result depends on the rest of its batch.",
        "Build the mask before padding, and pad it with the value that hides a step.",
        ("empty-row",),
    ),
    "length-mismatch": FindingKind(
        ERROR,
        "Packing and last-step lookups read padding, lose real steps or raise.",
        "Take the lengths after adding special tokens and cutting, just before padding.",
        ("pad-id-in-text", "padding-attended"),
    ),
    "double-bos": FindingKind(
        WARNING,
        "The model sees a start that it never saw in pretraining, and will not see in use.",
        "The chat template or the text already holds the start token: "
        "tokenize with add_special_tokens=False.",
        ("padding-attended",),
    ),
    "labels-misaligned": FindingKind(
        ERROR,
        "Each label stands beside the wrong token, so the model learns noise from padded rows.",
        "Pad the labels on the same side as the inputs.",
    ),
    "label-shift": FindingKind(
        ERROR,
        "The model learns to predict something other than the next token.",
        "Shift once: in the data or in the model. Hugging Face models shift by themselves.",
        ("labels-misaligned",),
    ),
    "no-targets": FindingKind(
        ERROR,
        "Such a row teaches nothing, and a batch of them gives a NaN loss.",
        "Raise the maximum length, cut the prompt instead of the answer, or drop these rows. "
        "If all rows are hit, check the marker that finds the answer.",
        ("empty-row", "labels-misaligned"),
    ),
    "padding-in-loss": FindingKind(
        ERROR,
        "The model is rewarded for predicting padding, and the loss looks better than it is.",
        "Set the labels to the ignore id on padding. If your loss ignores another value, "
        "state it as ignore_id.",
        ("empty-row", "pad-id-in-text", "labels-misaligned"),
    ),
    "eos-not-trained": FindingKind(
        ERROR,
        "The model never learns to stop, and generates until it reaches the length limit.",
        "Ignore labels by the attention mask, not by the id: labels[attention_mask == 0] = -100. "
        "Or give the tokenizer a pad token of its own.",
        ("labels-misaligned", "label-shift", "pad-id-in-text"),
    ),
    "eos-missing": FindingKind(
        WARNING,
        "The model never learns to stop, and generates until it reaches the length limit.",
        "Append the end token to each text. If it is also the pad id, build the mask and the "
        "labels from the lengths, so that it is not taken for padding.",
        ("eos-not-trained", "labels-misaligned", "label-shift", "pad-id-in-text"),
    ),
    "eos-truncated": FindingKind(
        NOTE,
        "These rows do not teach stopping, and a model that pools at the end token has none.",
        "If they should end, cut the text first and add the end token afterwards.",
        ("eos-not-trained", "labels-misaligned", "label-shift"),
    ),
    "right-padded-generation": FindingKind(
        ERROR,
        "The model continues from a pad token instead of from the prompt's last token.",
        'Pad prompts on the left: tokenizer.padding_side = "left".',
    ),
    "positions-count-padding": FindingKind(
        ERROR,
        "The same text gets other position embeddings, depending on the rest of its batch.",
        "Pass position_ids = (attention_mask.cumsum(-1) - 1).clamp(min=0), or pad on the right.",
    ),
    "bad-boundaries": FindingKind(
        ERROR,
        "The attention kernel reads the wrong steps, or memory beyond the batch.",
        "Use 0 and then the running sum of the documents' lengths, taken after cutting.",
    ),
    "packing-mismatch": FindingKind(
        ERROR,
        "Tokens attend across documents, or take their positions from the wrong one.",
        "Derive positions, boundaries, segments and the mask from one list of lengths.",
        ("bad-boundaries",),
    ),
    "non-finite": FindingKind(
        ERROR,
        "One such value makes the loss NaN, and after one step the weights too.",
        "Drop or fill missing values before making windows, and look for a division by zero "
        "in the scaling.",
    ),
    "mask-value-collision": FindingKind(
        ERROR,
        "The masking layer skips real steps, or reads padding as data.",
        "Pad after scaling, with a value that the data cannot take, or pass a mask.",
        ("length-mismatch",),
    ),
    "float32-collapse": FindingKind(
        WARNING,
        "Different times or counts become the same number, so their order and spacing are lost.",
        "Subtract a start value, or take differences, before converting the dtype.",
    ),
    "target-in-input": FindingKind(
        ERROR,
        "The model can copy the answer, so it scores well and forecasts nothing.",
        "Start the target one step after the window: x = s[i : i + n], y = s[i + n].",
    ),
    "duplicate-rows": FindingKind(
        WARNING,
        "An epoch is several epochs, with the repeats close together.",
        "In an IterableDataset give each worker its own share, using get_worker_info(). "
        "In a distributed run, use a DistributedSampler.",
    ),
    "poorly-shuffled": FindingKind(
        WARNING,
        "Each step pulls the model towards one class, and it forgets the others.",
        "Shuffle the examples before batching, with a buffer as large as the data.",
        ("duplicate-rows",),
    ),
    "split-leak": FindingKind(
        ERROR,
        "The held-out score measures memory, and will not hold on new data.",
        "Split first, by time for a series, and make windows or batches afterwards.",
    ),
    "scaler-leak": FindingKind(
        WARNING,
        "The training data knows the level and spread of the held-out data, which flatters "
        "the score.",
        "Fit the scaler on the training rows alone, and apply it to the rest.",
    ),
}

"""Each form of a mask goes through the real torch call, which must then ignore the right keys."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from batchlens.core.batch.attention import MASK_FORMS, MaskReason, RowAttention, row_attention
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.roles import guess_roles
from batchlens.core.recipe.settings.facts import Facts

LENGTH, HEADS = 7, 2
STEPS = np.arange(LENGTH)
SDPA, MULTIHEAD, ADDITIVE, KEY_PADDING, HUGGING_FACE, *_ = MASK_FORMS
PACKED = {
    "input_ids": np.array([[5, 6, 7, 8, 9, 0, 0]]),
    "attention_mask": np.array([[1, 1, 1, 1, 1, 0, 0]]),
    "position_ids": np.array([[0, 1, 2, 0, 1, 2, 3]]),
}


def attention_of(batch, row=0):
    found = row_attention(guess_roles(to_batch(batch), Facts())[0], Facts(), row)
    return replace(found, causal=found.own is None)


def tensor(form, attention):
    return torch.from_numpy(form.values(attention, STEPS, STEPS))


@pytest.mark.parametrize("form", [SDPA, ADDITIVE])
def test_packed_documents_come_out_as_if_each_ran_alone(form):
    x = torch.randn(1, HEADS, LENGTH, 4, generator=torch.Generator().manual_seed(0))
    packed = scaled_dot_product_attention(x, x, x, attn_mask=tensor(form, attention_of(PACKED)))
    for steps in (slice(0, 3), slice(3, 5)):
        alone = x[:, :, steps]
        expected = scaled_dot_product_attention(alone, alone, alone, is_causal=True)
        torch.testing.assert_close(packed[:, :, steps], expected)


@pytest.mark.parametrize("form", [MULTIHEAD, ADDITIVE, KEY_PADDING])
def test_multihead_attention_gives_weight_to_the_allowed_keys_alone(form):
    attention = attention_of(PACKED)
    if form.keys_only:
        attention = RowAttention(LENGTH, attention.real)
    x = torch.randn(1, LENGTH, 4)
    layer = torch.nn.MultiheadAttention(4, HEADS, batch_first=True)
    _, weights = layer(x, x, x, **{form.argument: tensor(form, attention)})
    assert (weights[0] > 0).tolist() == attention.allowed(STEPS, STEPS).tolist()


def test_the_hugging_face_form_is_the_batchs_own_mask():
    assert tensor(HUGGING_FACE, attention_of(PACKED)).tolist() == PACKED["attention_mask"].tolist()


def run_code(form, attention, steps):
    """The code on show, for two rows, with real layers. `steps` are their ids."""
    torch.manual_seed(0)
    x = torch.nn.Embedding(20, 8)(steps)
    heads = x.view(2, LENGTH, HEADS, 4).transpose(1, 2)
    names = {"torch": torch, "batch": 2, "length": LENGTH, "heads": HEADS, "input_ids": steps}
    names |= {"q": heads, "k": heads, "v": heads, "x": x, "src": x, "tgt": torch.ones(2, 3, 8)}
    names["real"] = None if attention.real is None else torch.tensor(attention.real).repeat(2, 1)
    if attention.documents is not None:
        names["document"] = torch.tensor(attention.documents).repeat(2, 1)
    names["attention"] = torch.nn.MultiheadAttention(8, HEADS, batch_first=True)
    names["transformer"] = torch.nn.Transformer(8, HEADS, 1, 1, 8, 0.0, batch_first=True)
    names["encoder"] = names["transformer"].encoder
    if form is HUGGING_FACE:
        transformers = pytest.importorskip("transformers")
        sizes = {"num_attention_heads": HEADS, "num_hidden_layers": 1, "intermediate_size": 8}
        config = transformers.BertConfig(vocab_size=20, hidden_size=8, **sizes)
        names["model"] = transformers.BertModel(config).eval()
    exec(form.code_for(attention), names)
    output = names["output"]
    return names["mask"], output if isinstance(output, torch.Tensor) else output[0]


def form_name(form):
    return f"{form.api}: {form.argument}"


@pytest.mark.parametrize("form", MASK_FORMS, ids=form_name)
def test_the_code_on_show_runs_on_its_api_and_hides_the_padding(form):
    attention, ids = attention_of(PACKED), torch.tensor(PACKED["input_ids"]).repeat(2, 1)
    other_padding = torch.where(ids == 0, 19, ids)

    def real_outputs(attention, steps):
        return run_code(form, attention, steps)[1][..., :5, :]

    torch.testing.assert_close(real_outputs(attention, ids), real_outputs(attention, other_padding))
    unmasked = [real_outputs(RowAttention(LENGTH), each) for each in (ids, other_padding)]
    assert not torch.allclose(*unmasked)


@pytest.mark.parametrize("form", MASK_FORMS, ids=form_name)
@pytest.mark.parametrize("seed", range(4))
def test_the_code_on_show_builds_the_values_on_show(form, seed):
    random = np.random.default_rng(seed)
    real, documents = random.random(LENGTH) < 0.7, np.cumsum(random.random(LENGTH) < 0.3)
    attention = RowAttention(LENGTH, real, bool(seed % 2), documents)
    built = run_code(form, attention, torch.ones(2, LENGTH, dtype=torch.int64))[0]
    shown = tensor(form, attention)
    assert built.dtype == shown.dtype
    assert form.shape.startswith(str(built.dtype).removeprefix("torch."))
    assert torch.equal(built, shown.expand_as(built))


@pytest.mark.parametrize("form", [SDPA, MULTIHEAD, ADDITIVE])
def test_a_users_own_mask_is_read_in_any_polarity(form):
    sliding = np.triu(np.tri(LENGTH, dtype=bool), -2)
    masks = np.stack([np.tri(LENGTH, dtype=bool), sliding])[:, None]
    ids = np.arange(2 * LENGTH).reshape(2, LENGTH) + 5
    attention = attention_of({"input_ids": ids, "attention_mask": form.convert(masks)}, row=1)
    assert attention.allowed(STEPS, STEPS).tolist() == sliding.tolist()


def test_a_long_row_costs_only_the_cells_asked_for():
    steps = np.arange(2**20)
    attention = RowAttention(len(steps), steps < 900_000, True, steps // 1000)
    reasons = attention.reasons(np.array([500_500]), np.array([0, 500_000, 500_501, 950_000]))
    assert reasons.tolist() == [
        [MaskReason.OTHER_DOCUMENT, MaskReason.ALLOWED, MaskReason.FUTURE, MaskReason.PADDING]
    ]

import itertools

import numpy as np
import pytest
import torch

import batchlens
from batchlens.core.finding import Place
from tests.checks.making import (
    CAUSAL,
    END,
    IDS,
    IGNORE,
    PAD,
    START,
    alarms,
    causal,
    only_finding,
    packed,
    padded,
    texts,
    unlabelled,
)

sides = pytest.mark.parametrize("side", ["left", "right"])


@sides
@pytest.mark.parametrize("pad", [PAD, START])
@pytest.mark.parametrize("facts", [{}, {"bos_id": START}])
def test_doubled_start_token(side, pad, facts):
    batch = causal(texts(start=(START, START)), pad, side)
    assert alarms(batch, **facts) == ["double-bos"]


def test_start_tokens_that_only_look_doubled():
    ids = padded(texts(), START, "left")
    assert alarms(ids, bos_id=START) == alarms(ids, bos_id=START, pad_id=START) == []
    joined = [[*one, *other] for one, other in zip(texts(1), texts(2), strict=True)]
    assert alarms(causal(joined), **CAUSAL) == []
    same = [[END if token == START else token for token in row] for row in joined]
    assert alarms(causal(same, END), pad_id=END, bos_id=END, eos_id=END) == []


@sides
@pytest.mark.parametrize("pad", [PAD, END, START])
def test_attended_padding(side, pad):
    batch = causal(pad=pad, side=side)
    batch["attention_mask"][:] = 1
    assert alarms(batch, pad_id=pad) == ["padding-attended"]
    assert alarms(batch, **{**CAUSAL, "pad_id": pad}) == ["padding-attended"]


def test_attended_padding_is_found_with_no_facts():
    batch = unlabelled()
    batch["attention_mask"][2] = 1
    assert only_finding(batch).places == (Place(0, "attention_mask", 2, (4, 11)),)
    batch["attention_mask"][:] = 1
    assert alarms(batch) == ["padding-attended"]


def test_a_decoder_may_start_with_the_pad_id():
    rows = [[PAD, *row] for row in texts(3, start=())]
    decoder = unlabelled(rows)
    batch = unlabelled() | {f"decoder_{name}": values for name, values in decoder.items()}
    assert alarms(batch, **IDS) == alarms(decoder, **IDS) == []
    batch["decoder_attention_mask"][:] = 1
    assert alarms(batch, **IDS) == ["padding-attended"]


@sides
@pytest.mark.parametrize("facts", [{}, CAUSAL])
def test_pad_id_inside_the_text(side, facts):
    rows = texts()
    rows[1][4] = rows[3][2] = PAD
    batch = causal(rows, side=side)
    assert alarms(batch, **facts) == []
    batch["attention_mask"] = batch["input_ids"] != PAD
    finding = only_finding(batch, **facts)
    assert (finding.code, [p.row for p in finding.places]) == ("pad-id-in-text", [1, 3])


@pytest.mark.parametrize(("first", "second"), list(itertools.product(["left", "right"], repeat=2)))
@pytest.mark.parametrize("lengths", [(4, 9, 8, 6, 7), (4, 3, 3, 4, 4)])
def test_padding_between_segments(first, second, lengths):
    halves = [
        padded(texts(1, lengths, (), ()), PAD, first),
        padded(texts(2, start=()), PAD, second),
    ]
    ids = np.concatenate(halves, axis=1)
    assert alarms({"input_ids": ids, "attention_mask": ids != PAD}, pad_id=PAD) == []


@sides
@pytest.mark.parametrize("facts", [{}, IDS])
@pytest.mark.parametrize("name", ["attention_mask", "mask", "src_key_padding_mask"])
@pytest.mark.parametrize("consumer", ["huggingface", "sdpa", "torch-transformer"])
def test_each_consumer_has_one_polarity(side, facts, name, consumer):
    batch = causal(side=side)
    keeps = batch.pop("attention_mask") == 1
    right = ~keeps if consumer == "torch-transformer" else keeps
    assert alarms({**batch, name: right}, consumer=consumer, **facts) == []
    assert alarms({**batch, name: ~right}, consumer=consumer, **facts) == ["mask-inverted"]
    assert alarms({**batch, name: ~right}, **facts) == []


@pytest.mark.parametrize("odd", [0, 2, 11])
def test_one_inverted_mask_among_many(odd):
    batches = [causal(texts(seed, (3, 5 + seed % 3, 1))) for seed in range(12)]
    batches[odd]["attention_mask"] ^= 1
    finding = only_finding(batches, consumer="huggingface")
    assert (finding.code, finding.places) == ("mask-inverted", (Place(odd, "attention_mask"),))


@pytest.mark.parametrize("front", [(), (5,), (5, 1), (1, 1), (5, 4)])
def test_attention_matrices(front):
    ids = padded(texts(), PAD)
    keeps = np.broadcast_to(np.tri(11, dtype=bool), (*front, 11, 11))

    def found(mask, consumer):
        return alarms({"input_ids": ids, "attn_mask": mask}, consumer=consumer)

    assert found(keeps, "sdpa") == found(~keeps, "torch-transformer") == []
    assert found(~keeps, "sdpa") == found(keeps, "torch-transformer") == ["mask-inverted"]
    for consumer in ("sdpa", "torch-transformer"):
        assert found(keeps.astype(np.float32), consumer) == ["float-mask-added"]
        assert found(np.where(keeps, 0, -np.inf), consumer) == []
        assert found(np.where(keeps, 0, -1e9), consumer) == []


def test_padding_masks_with_a_key_axis_only():
    batch = unlabelled()
    keeps = batch["attention_mask"][:, None, None] == 1
    assert alarms({**batch, "attention_mask": keeps}, consumer="sdpa") == []
    assert alarms({**batch, "attention_mask": ~keeps}, consumer="sdpa") == ["mask-inverted"]
    floats = {**batch, "attention_mask": keeps * 1.0}
    assert alarms(floats, consumer="huggingface") == ["float-mask-added"]


def test_the_decoders_masks_are_judged_too():
    source, target = padded(texts(), PAD), padded(texts(1, (2, 5, 3, 3, 1)), PAD)
    batch = {"src": source, "tgt": target, "src_key_padding_mask": source == PAD}
    batch |= {"tgt_key_padding_mask": target == PAD, "tgt_mask": np.tri(7) == 0}
    facts = {"consumer": "torch-transformer", **IDS}
    assert alarms(batch, **facts) == []
    for name in ("tgt_mask", "tgt_key_padding_mask"):
        assert alarms({**batch, name: ~batch[name]}, **facts) == ["mask-inverted"]
    assert alarms({**batch, "tgt_mask": np.tri(7)}, **facts) == ["float-mask-added"]


def test_a_mask_beside_queries_or_alone():
    for others in ({}, {"query": np.zeros((2, 3, 5, 8))}):
        assert alarms({**others, "attn_mask": np.tri(5)}, consumer="sdpa") == ["float-mask-added"]
        assert alarms({**others, "attn_mask": np.tri(5) > 0}, consumer="sdpa") == []


def test_flat_float_masks():
    batch = unlabelled()
    keeps = batch["attention_mask"] * 1.0
    assert alarms({**batch, "attention_mask": keeps}, consumer="huggingface") == []
    for mask, wanted in ((1 - keeps, ["float-mask-added"]), (np.where(keeps, 0, -np.inf), [])):
        pair = {"src": batch["input_ids"], "src_key_padding_mask": mask}
        assert alarms(pair, consumer="torch-transformer") == wanted


def test_torchs_own_causal_mask_beside_a_square_batch():
    ids = padded(texts(lengths=(2, 1, 2, 1)), PAD)
    mask = torch.nn.Transformer.generate_square_subsequent_mask(4)
    assert alarms({"src": ids, "src_mask": mask}, consumer="torch-transformer", **IDS) == []


@sides
def test_empty_row_is_one_finding(side):
    batch = causal([*texts(), []], side=side)
    assert only_finding(batch).places == only_finding(batch, **CAUSAL).places
    assert alarms(batch) == alarms(batch["input_ids"], pad_id=PAD) == ["empty-row"]


@sides
def test_lengths(side):
    batch = unlabelled(side=side)
    lengths = batch["attention_mask"].sum(1)
    assert alarms({**batch, "seq_lens": lengths}) == []
    assert alarms((batch["input_ids"], lengths), **IDS) == []
    assert alarms({**batch, "length": np.full(5, 11)}) == []
    assert alarms({**batch, "seq_lens": lengths - 2}) == ["length-mismatch"]
    assert alarms({"tokens": batch["input_ids"], "lengths": lengths + 1}) == ["length-mismatch"]


def test_overlong_lengths_in_a_tuple():
    ids = padded([row[:8] for row in texts()], PAD)
    assert alarms((ids, np.array([6, 11, 4, 8, 9])), pad_id=PAD) == ["length-mismatch"]


def test_prompts_padded_on_the_right():
    prompts = texts(end=())
    assert alarms(unlabelled(prompts), task="generation") == ["right-padded-generation"]
    assert alarms(padded(prompts, PAD), task="generation", **IDS) == ["right-padded-generation"]
    assert alarms(unlabelled(prompts), task="classification") == []


def test_positions_under_left_padding():
    batch = causal(side="left")
    mask = batch["attention_mask"]
    for counting in (np.arange(11)[None], np.tile(np.arange(11) + 2, (5, 1))):
        faulty = {**batch, "position_ids": counting}
        assert alarms(faulty, absolute_positions=True) == ["positions-count-padding"]
        assert alarms(faulty, absolute_positions=False) == alarms(faulty) == []
    assert alarms(batch, absolute_positions=True) == ["positions-count-padding"]
    for right in (mask.cumsum(1) * mask + 1, mask.cumsum(1), np.where(mask, mask.cumsum(1) - 1, 1)):
        assert alarms({**batch, "position_ids": right}, absolute_positions=True) == []


ACCOUNTS = ["position_ids", "cu_seqlens", "seq_idx", "attention_mask"]


@pytest.mark.parametrize(("right", "wrong"), list(itertools.permutations(ACCOUNTS, 2)))
def test_any_two_accounts_of_the_documents_must_agree(right, wrong):
    batch, other = packed(), packed((4, 4, 2))
    kept = {name: batch[name] for name in ("input_ids", "labels", right, wrong)}
    assert alarms(kept) == alarms(kept, **CAUSAL) == []
    assert alarms({**kept, wrong: other[wrong]}) == ["packing-mismatch"]


def test_a_plain_causal_mask_over_packed_documents():
    batch = packed()
    batch["attention_mask"] = np.where(np.tri(16, dtype=bool), 0, -np.inf)[None, None]
    assert only_finding(batch).places[0] == Place(0, "attention_mask", 0, (5, 6))


def test_rows_that_only_look_packed():
    ids, counting = packed()["input_ids"], np.arange(16)[None]
    assert alarms({"input_ids": ids, "position_ids": counting}, **CAUSAL) == []
    for parts in ([0] * 5 + [1] * 11, [0] * 5 + [1] * 4 + [0] * 3 + [1] * 4):
        assert alarms({"input_ids": ids, "position_ids": counting, "segment_ids": [parts]}) == []


@pytest.mark.parametrize("edges", [[1, 5, 12, 16], [5, 12, 16], [0, 12, 5, 16], [0, 5, 12, 17]])
def test_bad_boundaries(edges):
    assert alarms({**packed(), "cu_seqlens": np.array(edges)}) == ["bad-boundaries"]


@pytest.mark.parametrize("positions", [[0, 0, 0], [0, 1, 2], [4, 5, 6], [1, 1, 1]])
@pytest.mark.parametrize("edges", [[0, 5, 12, 16], [0, 5, 12, 16, 16], [[0, 5, 12, 16, -1]]])
def test_trailing_padding_after_packed_documents(positions, edges):
    tails = {"input_ids": [PAD] * 3, "labels": [IGNORE] * 3, "position_ids": positions}
    batch = {name: np.append(packed()[name], tail)[None] for name, tail in tails.items()}
    assert alarms({**batch, "cu_seqlens": np.array(edges)}) == []


def test_boundaries_of_unpadded_rows():
    batch = causal()
    batch["position_ids"] = np.tile(np.arange(11), (5, 1))
    assert alarms({**batch, "cu_seqlens": np.cumsum([0, *batch["attention_mask"].sum(1)])}) == []


def test_ids_beyond_the_table():
    batch = causal(pad=900)
    assert alarms(batch, vocab_size=901) == []
    assert only_finding(batch, vocab_size=900).places[0] == Place(0, "input_ids", 0, (6, 11))
    assert alarms(causal(pad=-1)) == alarms(causal(pad=IGNORE)["input_ids"]) == ["id-out-of-range"]
    assert alarms(padded(texts(), 0).astype(np.uint16), vocab_size=100_000) == []


@pytest.mark.parametrize("scale", [1, 1 / 900])
def test_float_ids(scale):
    batch = causal()
    batch["input_ids"] = batch["input_ids"] * np.float32(scale)
    assert alarms(batch) == alarms(batch, **CAUSAL) == ["ids-not-integer"]
    assert alarms({"x": batch["input_ids"]}, task="causal-lm") == ["ids-not-integer"]
    assert alarms({"x": batch["input_ids"]}) == []


def test_ragged_fields():
    assert alarms({**causal(), "labels": texts()}, **CAUSAL) == ["ragged"]
    masks = [[1] * len(row) for row in texts()]
    assert alarms({"input_ids": texts(), "attention_mask": masks}, **CAUSAL) == ["ragged"]
    assert alarms(texts()) == ["ragged"]
    assert alarms({**causal(), "answer_starts": [[1], [2, 5], [], [1], [3]]}) == []
    assert alarms([{"input_ids": row, "labels": row} for row in texts()], **CAUSAL) == []


def test_time_first_tokens():
    batch = causal()
    turned = {"src": batch["input_ids"].T, "src_key_padding_mask": batch["attention_mask"] == 0}
    facts = {"consumer": "torch-transformer", **IDS}
    assert alarms(turned, batch_first=False, **facts) == alarms(turned, **facts) == []
    assert alarms(turned, batch_first=True, **facts) == ["axes-swapped"]
    assert alarms(batch, batch_first=False) == ["axes-swapped"]
    assert alarms({name: values.T for name, values in batch.items()}, **CAUSAL) == []


def test_skipped_checks_name_the_fact_that_they_need():
    needs = batchlens.check(causal(side="left")).skipped_by_need()
    assert needs["vocab_size"] == ["id-out-of-range"]
    assert needs["absolute_positions"] == ["positions-count-padding"]
    assert "mask_value" not in needs


def test_each_batch_is_judged_by_its_own_attention_mask():
    healthy = packed()
    faulty = healthy | {"attention_mask": packed((4, 4, 2))["attention_mask"]}
    for batch in (healthy, faulty):
        del batch["cu_seqlens"]
    finding = only_finding([healthy, faulty, healthy])
    assert (finding.code, {place.batch for place in finding.places}) == ("packing-mismatch", {1})

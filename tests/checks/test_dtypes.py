import numpy as np
import pytest

from tests.checks.making import (
    alarms,
    causal,
    only_finding,
)


@pytest.mark.parametrize(
    ("field", "dtype", "consumer", "is_wrong"),
    [
        ("input_ids", "uint16", "huggingface", True),
        ("input_ids", "int32", "huggingface", False),
        ("input_ids", "uint16", None, False),
        ("labels", "int32", "huggingface", True),
        ("attention_mask", "int64", "sdpa", True),
        ("attention_mask", "bool", "sdpa", False),
    ],
)
def test_dtypes_that_the_consumer_refuses(field, dtype, consumer, is_wrong):
    batch = causal()
    batch[field] = batch[field].astype(dtype)
    assert alarms(batch, consumer=consumer) == (["wrong-dtype"] if is_wrong else [])


@pytest.mark.parametrize(
    ("written", "read", "code"),
    [
        ("uint16", "uint32", "id-out-of-range"),
        ("uint16", "int16", "id-out-of-range"),
        ("uint32", "uint16", "wrong-dtype"),
    ],
)
def test_ids_that_were_read_with_another_dtype(written, read, code):
    ids = np.random.default_rng(0).integers(5, 50_000, (4, 64)).astype(written).view(read)
    finding = only_finding({"input_ids": ids.astype(int)}, vocab_size=50_000)
    assert (finding.code, written in finding.fix) == (code, True)

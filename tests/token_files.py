"""Token files, laid out byte for byte as their writers lay them out."""

import struct

import numpy as np

from tests.tiny_tokenizer import END


def documents(count=40, end=(END,), seed=0):
    random = np.random.default_rng(seed)
    return [
        [*random.integers(0, END, random.integers(20, 200)).tolist(), *end] for _ in range(count)
    ]


def stream(texts):
    return np.concatenate(texts)


def write_raw(path, texts, dtype="uint16"):
    stream(texts).astype(dtype).tofile(path)
    return path


def write_npy(path, texts, dtype="int32"):
    np.save(path.with_suffix(".npy"), stream(texts).astype(dtype))
    return path.with_suffix(".npy")


def write_llmc(path, texts, dtype="uint16"):
    header = np.zeros(256, np.int32)
    header[:3] = *((20240520, 1) if dtype == "uint16" else (20240801, 7)), len(stream(texts))
    path.write_bytes(header.tobytes() + stream(texts).astype(dtype).tobytes())
    return path


def write_megatron(path, texts, dtype="uint16"):
    """Each document is two sequences."""
    lengths = np.array([size for text in texts for size in (3, len(text) - 3)], np.int32)
    pointers = (np.cumsum(lengths, dtype=np.int64) - lengths) * np.dtype(dtype).itemsize
    firsts = np.arange(0, len(lengths) + 1, 2, dtype=np.int64)
    code = {"uint16": 8, "int32": 4}[dtype]
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, len(lengths), len(firsts))
    path.with_suffix(".idx").write_bytes(b"".join([header, lengths, pointers, firsts]))
    return write_raw(path, texts, dtype)

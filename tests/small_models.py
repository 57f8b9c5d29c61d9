"""Models as a student writes them, each with a switch for its classic mistake."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

VOCABULARY, WIDTH = 40, 16


def sentences(count=4, *, left=False, seed=0):
    """Padded ids and their lengths."""
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.tensor([13, 6, 9, 11, 7, 12, 8, 10][:count])
    rows = [torch.randint(1, VOCABULARY, (int(n),), generator=generator) for n in lengths]
    return pad_sequence(rows, batch_first=True, padding_side="left" if left else "right"), lengths


def classified(**options):
    ids, lengths = sentences(**options)
    return {"input_ids": ids, "lengths": lengths, "label": torch.arange(len(ids)) % 2}


def next_tokens(seed=0):
    ids = torch.randint(1, VOCABULARY, (4, 15), generator=torch.Generator().manual_seed(seed))
    return ids[:, :-1], ids[:, 1:]


class Classifier(nn.Module):
    def __init__(self, reads, batch_first=True):
        super().__init__()
        self.reads = reads
        self.table = nn.Embedding(VOCABULARY, WIDTH, padding_idx=0)
        self.lstm = nn.LSTM(WIDTH, WIDTH, 2, batch_first=batch_first, dropout=0.3)
        self.dropout, self.head = nn.Dropout(0.5), nn.Linear(WIDTH, 2)

    def forward(self, input_ids, lengths=None):
        lengths = (input_ids != 0).sum(1) if lengths is None else lengths
        vectors = self.table(input_ids)
        if self.reads == "packed":
            packed = pack_padded_sequence(vectors, lengths, True, enforce_sorted=False)
            return self.head(self.lstm(packed)[1][0][-1])
        states = self.lstm(vectors)[0]
        real = (input_ids != 0)[..., None]
        pooled = {
            "last step": states[:, -1],
            "last real step": states[torch.arange(len(states)), lengths - 1],
            "mean": states.mean(1),
            "masked mean": (states * real).sum(1) / real.sum(1),
            "masked sum over the width": (states * real).mean(1),
        }
        return self.head(self.dropout(pooled[self.reads]))


class Writer(nn.Module):
    """A language model."""

    def __init__(self, *, causal=True, masks_padding=True, positions=64, table=True):
        super().__init__()
        self.causal, self.masks_padding = causal, masks_padding
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(positions, WIDTH) if table else None
        self.register_buffer("waves", torch.randn(1, positions, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 32, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids):
        steps = ids.shape[1]
        places = self.positions(torch.arange(steps)) if self.positions else self.waves[:, :steps]
        future = torch.ones(steps, steps, dtype=torch.bool).triu(1) if self.causal else None
        padding = ids == 0 if self.masks_padding else None
        return self.head(self.encoder(self.tokens(ids) + places, future, padding))


def token_loss(logits, labels, **options):
    return functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), **options)


class Translator(nn.Module):
    def __init__(self, *, causal=True, masks_memory=True):
        super().__init__()
        self.causal, self.masks_memory = causal, masks_memory
        self.table = nn.Embedding(VOCABULARY, WIDTH, padding_idx=0)
        self.transformer = nn.Transformer(WIDTH, 2, 1, 1, 32, batch_first=True)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, source, target):
        steps = target.shape[1]
        states = self.transformer(
            self.table(source),
            self.table(target),
            tgt_mask=torch.ones(steps, steps, dtype=torch.bool).triu(1) if self.causal else None,
            src_key_padding_mask=source == 0,
            memory_key_padding_mask=source == 0 if self.masks_memory else None,
        )
        return self.head(states)


class Convolution(nn.Module):
    """Forecasts the next step at every step."""

    def __init__(self, *, causal):
        super().__init__()
        self.padding = (2, 0) if causal else (1, 1)
        self.layers = nn.Sequential(nn.Conv1d(3, 8, 3), nn.BatchNorm1d(8), nn.Conv1d(8, 3, 1))

    def forward(self, x):
        return self.layers(functional.pad(x.transpose(1, 2), self.padding)).transpose(1, 2)


def windows(steps, shift):
    series = torch.randn(4, steps + shift, 3, generator=torch.Generator().manual_seed(0))
    return series[:, :steps], series[:, shift:]

"""Scenes on word order, tokens, unknown words and padding."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from batchlens.pytorch.scenes import given
from batchlens.pytorch.scenes.scene import SceneList
from batchlens.pytorch.scenes.tiles import (
    MORE,
    brief,
    first_of,
    heat_table,
    illustration,
    percent,
    shape,
    shaped,
    table,
    token_table,
    token_tile,
    wrapped,
)
from batchlens.teaching.figures import Illustration, LinePlot, Tile, TileTable
from batchlens.teaching.material import Material
from batchlens.teaching.plain import EOS, PAD
from batchlens.teaching.words import tr

scenes = SceneList()


@scenes.add(
    given.two_orders,
    """
    first, second = texts[0].split(), texts[1].split()
    assert sorted(first) == sorted(second)
    assert first != second
    """,
)
def word_order(v: Any) -> Illustration:
    rows = token_table("", v.names, v.ids, row_names=[tr("first"), tr("second")])
    return illustration(rows, words=len(v.first))


@scenes.add(
    given.two_orders,
    "vectors = embedding(ids)\noutput = vectors.mean(dim=1)",
    "Keras: GlobalAveragePooling1D()(vectors)",
    name="mean-of-words",
)
@scenes.add(
    given.two_orders,
    "states, _ = lstm(embedding(ids))\noutput = states[:, -1]",
    "Keras: LSTM(4)(embedding(ids))",
    name="lstm-of-words",
)
def _sentences_and_outputs(v: Any) -> Illustration:
    return illustration(
        token_table(tr("ids"), v.names, v.ids),
        heat_table(tr("output"), v.output),
        difference=f"{(v.output[0] - v.output[1]).abs().max().item():.2f}",
    )


@scenes.add(
    given.sentences_to_shuffle,
    """
    + shuffled = ids[torch.randperm(ids.shape[0])]
    - shuffled = ids[:, torch.randperm(ids.shape[1])]
    """,
)
def shuffled_axis(v: Any) -> Illustration:
    return illustration(
        token_table(tr("ids"), v.names, v.ids), token_table(tr("shuffled"), v.names, v.shuffled)
    )


@scenes.add(given.sentences, "words = [text.split() for text in texts]")
def split_words(v: Any) -> Illustration:
    ids = [[v.vocabulary[word] for word in row] for row in v.words]
    tokens = [word for row in v.words for word in row]
    rows = token_table(tr("words"), v.names, ids, is_flowing=True)
    return illustration(rows, lines=len(ids), tokens=len(tokens), distinct=len(set(tokens)))


@scenes.add(
    given.sentences,
    """
    vocabulary = {"<pad>": 0, "<unk>": 1, "<sos>": 2, "<eos>": 3}
    for word in sorted({word for row in words for word in row}):
        vocabulary.setdefault(word, len(vocabulary))
    """,
    "Keras: TextVectorization().adapt(texts) — $remark",
)
def vocabulary(v: Any) -> Illustration:
    tiles = [token_tile(v.names, one, with_id=True) for one in v.vocabulary.values()]
    remark = tr("2 special ids, then by frequency")
    return illustration(table(tr("vocabulary"), wrapped(tiles, 8)), size=len(tiles), remark=remark)


def _commonest(v: Any) -> str:
    return str(v.Counter(word for row in v.words for word in row).most_common(1)[0][0])


@scenes.add(
    given.sentences,
    "rows = [[SOS] + [vocabulary[word] for word in row] + [EOS] for row in words]",
)
def word_ids(v: Any) -> Illustration:
    word = _commonest(v)
    token = v.vocabulary[word]
    rows = token_table(
        tr("rows"), v.names, v.rows, lambda r, c: v.rows[r][c] == token, with_ids=True
    )
    return illustration(rows, word=brief(word), id=token)


@scenes.add(
    given.sentences,
    """
    counts = Counter(word for row in words for word in row)
    by_count = {word: 4 + rank for rank, (word, _) in enumerate(counts.most_common())}
    """,
)
def renumbered(v: Any) -> Illustration:
    words = list(v.by_count)[:6]
    tiles = [token_tile(v.names, v.vocabulary[word], with_id=True) for word in words]
    again = [replace(one, under=str(v.by_count[w])) for one, w in zip(tiles, words, strict=True)]
    more = [MORE] if len(v.by_count) > len(words) else []
    rows = table(
        "",
        [tiles + more, again + more],
        lambda _, c: c == 0,
        row_names=[tr("alphabetical"), tr("by frequency")],
    )
    word = words[0]
    return illustration(rows, word=brief(word), id=v.vocabulary[word], new_id=v.by_count[word])


@scenes.add(
    given.sentences,
    """
    embedding = nn.Embedding(len(vocabulary), 6)
    row = torch.tensor(rows[short])
    vectors = embedding(row)
    """,
    "Keras: Embedding(len(vocabulary), 6)(row)",
)
def embedding_table(v: Any) -> Illustration:
    row, weight = v.row.tolist(), v.embedding.weight
    names = [f"{brief(name)}  {index}" for index, name in enumerate(v.names)]
    whole = heat_table("", weight).rows
    # The rows that are looked up. The rest is "…".
    shown: list[int | None] = []
    for index in range(len(names)):
        if index in row:
            shown.append(index)
        elif not shown or shown[-1] is not None:
            shown.append(None)
    weights = table(
        shaped("embedding.weight", weight),
        [[MORE] if one is None else whole[one] for one in shown],
        row_names=["" if one is None else names[one] for one in shown],
    )
    vectors = table(
        shaped(tr("vectors"), v.vectors),
        [whole[one] for one in row],
        row_names=[names[one] for one in row],
    )
    return illustration(weights, vectors, row=shape(v.row), vectors=shape(v.vectors))


@scenes.add(
    given.sentences,
    """
    + row = torch.tensor(rows[short])
    - row = torch.tensor(rows[short]) / len(vocabulary)
    vectors = embedding(row)
    """,
)
def scaled_ids(v: Any) -> Illustration:
    tiles = [
        replace(token_tile(v.names, token), under=f"{value:.2g}", is_marked=bool(v.error))
        for token, value in zip(v.rows[v.short], v.row.tolist(), strict=True)
    ]
    row = table(tr("row"), [tiles])
    if v.error:
        return illustration(row)
    names = [tile.under for tile in tiles]
    vectors = heat_table("", v.vectors[:4]).rows
    more = [[MORE]] if len(names) > 4 else []
    return illustration(row, table(tr("vectors"), [*vectors, *more], row_names=names[:4]))


@scenes.add(
    given.corpus,
    """
    counts = Counter(word for row in words for word in row)
    uses = [count for _, count in counts.most_common()]
    """,
)
def word_counts(v: Any) -> Illustration:
    covered = [100 * total / sum(v.uses) for total in accumulate(v.uses, initial=0)]
    top = max(len(v.uses) // 10, 1)
    once = v.uses.count(1)
    bands = {str(top): (0, top)}
    if 0 < once < len(v.uses) - top:
        bands[tr("{} appear once").format(once)] = (len(v.uses) - once + 1, len(v.uses))
    title, x_name = tr("% of the text covered"), tr("words, the commonest first")
    return illustration(
        LinePlot(title, x_name, {"": covered}, bands=bands, notes={top: f"{round(covered[top])}%"}),
        distinct=len(v.uses),
        once=once,
        top=top,
        covered=round(covered[top]),
    )


def _with_unknowns(title: str, words: list[list[str]], known: set[str]) -> tuple[TileTable, int]:
    """The first rows, and the percentage of all the words that are unknown."""

    def tile(word: str) -> Tile:
        return (
            Tile(brief(word), "input") if word in known else Tile("<unk>", "unknown", brief(word))
        )

    rows = [first_of([tile(word) for word in row[:7]], 6) for row in words[:4]]
    lost = [word not in known for row in words for word in row]
    return table(title, rows, is_flowing=True), percent(sum(lost) / len(lost))


@scenes.add(
    given.corpus,
    """
    counts = Counter(word for row in words for word in row)
    + known = set(counts)
    - known = {word for word, _ in counts.most_common($top_k)}
    """,
    "Keras: TextVectorization(max_tokens=$top_k + 2) — $remark",
)
def top_words(v: Any) -> Illustration:
    rows, lost = _with_unknowns(tr("words"), v.words, v.known)
    return illustration(
        rows, lost=lost, known=len(v.known), remark=tr("it counts padding and [UNK]")
    )


@scenes.add(
    given.corpus,
    """
    cut = int(0.8 * len(words))
    train, test = words[:cut], words[cut:]
    known = {word for row in train for word in row}
    """,
)
def unseen_words(v: Any) -> Illustration:
    rows, lost = _with_unknowns(tr("test"), v.test, v.known)
    return illustration(rows, lost=lost, test=len(v.test))


def _with_tokenizers(material: Material, numbers: given.Numbers) -> given.Variables:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    return given.corpus(material, numbers) | {
        "Tokenizer": Tokenizer,
        "BPE": models.BPE,
        "Whitespace": pre_tokenizers.Whitespace,
        "BpeTrainer": trainers.BpeTrainer,
    }


@scenes.add(
    _with_tokenizers,
    """
    tokenizer = Tokenizer(BPE())
    tokenizer.pre_tokenizer = Whitespace()
    tokenizer.train_from_iterator(texts, BpeTrainer(vocab_size=120, show_progress=False))
    pieces = [tokenizer.encode(text) for text in texts]
    """,
)
def subwords(v: Any) -> Illustration:
    rows = [
        first_of(
            [
                Tile(brief(piece), token=4 + word)
                for piece, word in zip(one.tokens, one.word_ids, strict=True)
            ],
            18,
        )
        for one in v.pieces[:4]
    ]
    return illustration(
        table(tr("pieces"), rows, is_flowing=True),
        size=v.tokenizer.get_vocab_size(),
        pieces=sum(len(one.ids) for one in v.pieces),
        words=sum(map(len, v.words)),
    )


@scenes.add(
    given.narrow_sentences,
    """
    tensors = [torch.tensor(row) for row in rows]
    + ids = pad_sequence(tensors, batch_first=True, padding_value=PAD)
    - ids = torch.stack(tensors)
    """,
)
def stack_rows(v: Any) -> Illustration:
    return illustration(token_table(tr("tensors"), v.names, v.rows)) if v.error else _padded(v)


@scenes.add(
    given.ragged_sentences,
    """
    width = max(len(row) for row in rows)
    ids = torch.tensor([row + [PAD] * (width - len(row)) for row in rows])
    """,
    'Keras: pad_sequences(rows, padding="post")',
    name="pad-right",
)
@scenes.add(
    given.ragged_sentences,
    """
    width = max(len(row) for row in rows)
    ids = torch.tensor([[PAD] * (width - len(row)) + row for row in rows])
    """,
    "Keras: pad_sequences(rows)",
    name="pad-left",
)
def _padded(v: Any) -> Illustration:
    return illustration(
        token_table(shaped(tr("ids"), v.ids), v.names, v.ids),
        lengths=", ".join(str(len(row)) for row in v.rows),
        padding=v.ids.numel() - sum(map(len, v.rows)),
        shape=shape(v.ids),
    )


@scenes.add(
    given.sentences,
    """
    + cut = [row[:-1][: $max_length - 1] + [EOS] for row in rows]
    - cut = [row[:$max_length] for row in rows]
    """,
)
def cut_rows(v: Any) -> Illustration:
    width = max(map(len, v.cut))
    ids = [row + [PAD] * (width - len(row)) for row in v.cut]
    lost = [row[-1] != EOS for row in v.cut]
    rows = token_table(tr("cut"), v.names, ids, lambda r, c: lost[r] and c == width - 1)
    return illustration(rows, lost=sum(lost), rows=len(lost))

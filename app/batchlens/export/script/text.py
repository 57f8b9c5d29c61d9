"""The text pipeline as code: tokens, parts, vocabulary, dataset and padding."""

import itertools
import json
from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.padding import RowFormat
from batchlens.core.text.tokenizers import PATTERNS
from batchlens.export.script.chats import write_answers, write_chats
from batchlens.export.script.corpus import write_corpus
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.listed_dataset import listed_dataset
from batchlens.export.script.literals import literal, path_literal
from batchlens.export.script.shares import cut_expressions
from batchlens.readers.subwords import class_folder, tokenizer_files

_WORDS = f'r"{PATTERNS["words"]}"'


def write_text_steps(draft: Draft, feed: TextFeed) -> None:
    """The steps up to `dataset` and `collate`."""
    frame, is_stream, chats = feed.frame, feed.corpus.is_stream, feed.chats
    added = {"START": feed.unpacked.frame.prefix, "END": feed.unpacked.frame.suffix}
    draft.declare(f"PAD = {frame.pad_id}")
    draft.declare(*(f"{name} = {list(ids)}" for name, ids in added.items() if ids))
    if frame.rules.max_length is not None:
        draft.declare(f"{'BLOCK' if is_stream else 'MAX_LENGTH'} = {frame.rules.max_length}")
    if len(feed.parts.rows) > 1:
        draft.declare(f"PART = {literal(feed.recipe.splitting.part)}")
    if chats is None:
        write_corpus(draft, feed.corpus, is_head=feed.recipe.read_options.first_rows is not None)
    else:
        write_chats(draft, feed, chats.tokens)
    draft.write(*_classes(feed), "", *_tokens(feed))
    if chats is not None:
        write_answers(draft, feed, chats.tokens)
        if chats.tokens.rendered.chats.are_pairs:
            draft.write(
                "sides, rows = rows, [rows[i] + rows[i + 1] for i in range(0, len(rows), 2)]"
            )
    draft.write(*_parts(feed))
    if feed.subwords is None:
        draft.write("", *_vocabulary(draft, feed))
        draft.write("id_of = {token: number for number, token in enumerate(vocabulary)}")
    if chats is None and feed.unpacked is feed:
        draft.write(*(_blocks(feed) if is_stream else _examples(feed)), *_collate(feed))
    else:
        part = _in_part(feed, "examples", "PART")
        draft.write(*listed_dataset(feed, _as_ids(feed, "row"), _framed(feed.unpacked.frame), part))


def _classes(feed: TextFeed) -> Code:
    if feed.classes is None:
        return []
    assert feed.corpus.labels is not None
    code = []
    if feed.classes.respelled:
        code += [
            f"SPELLINGS = {literal(feed.classes.respelled)}",
            "labels = [SPELLINGS.get(label, label) for label in labels]",
        ]
    if feed.classes.are_numbers:
        code += [
            "class_of = {label: int(label) for label in set(labels) - {None}}",
            "class_names = [str(number) for number in range(max(class_of.values()) + 1)]",
        ]
    else:
        code += [
            "class_names = sorted(set(labels) - {None})",
            "class_of = {name: number for number, name in enumerate(class_names)}",
        ]
    if feed.corpus.labels.has_nulls():
        code.append(f"class_of[None] = {IGNORED_TARGET}  # no label: the loss ignores it")
    return [*code, "labels = [class_of[label] for label in labels]"]


def _tokens(feed: TextFeed) -> Code:
    tokenizing = feed.recipe.tokenizing
    code: list[str] = []
    if tokenizing.lowercase:
        # Not str.lower: Python can be older than the letters in the text.
        code.append("texts = pl.Series(texts).str.to_lowercase().to_list()")
    name = tokenizing.tokenizer if tokenizing.is_subword else None
    if name and (folder := class_folder(name)):
        code += [
            "from transformers import AutoTokenizer",
            f"TOKENIZER = {path_literal(folder)}",
            "tokenizer = AutoTokenizer.from_pretrained(TOKENIZER, trust_remote_code=False)",
        ]
        split = "[tokenizer.encode(text, add_special_tokens=False) for text in texts]"
    elif feed.subwords is not None:
        code += _subword_tokenizer(name)
        split = "[row.ids for row in tokenizer.encode_batch(texts, add_special_tokens=False)]"
    elif tokenizing.tokenizer == "words":
        code += ["# A special token, a word, or one mark of punctuation.", f"TOKEN = {_WORDS}"]
        split = "pl.Series(texts).str.extract_all(TOKEN).to_list()"
    else:
        each = "list(text)" if tokenizing.tokenizer == "characters" else "text.split()"
        split = f"[{each} for text in texts]"
    code.append(f"rows = {split}")
    if feed.corpus.is_stream:
        code.append("stream = [token for row in rows for token in row]")
    return code


def _subword_tokenizer(name: str | None) -> Code:
    import tokenizers

    files = tokenizer_files(name) if name else []
    if not files:
        raise InputError(
            "A script needs the tokenizer as a file. Save it with tokenizer.save_pretrained("
            "folder), and name that folder as the tokenizer."
        )
    # A Hub name too is read from its file: the Hub may hold another version later.
    code = [
        f"TOKENIZER = {path_literal(files[0])}",
        'tokenizer = Tokenizer.from_str(TOKENIZER.read_text(encoding="utf-8-sig"))',
    ]
    if hasattr(tokenizers.Tokenizer, "compile"):
        plain = "tokenizer.padding = tokenizer.truncation = None"
        return [*code, plain, "tokenizer = tokenizer.compile()"]
    return [*code, "tokenizer.no_padding()", "tokenizer.no_truncation()"]


def _parts(feed: TextFeed) -> Code:
    splitting, names = feed.recipe.splitting, list(feed.parts.rows)
    if len(names) == 1:
        return []
    count = "len(stream)" if feed.corpus.is_stream else "len(rows)"
    cuts = cut_expressions(count, splitting.split) if splitting.split else _saved_cuts(feed)
    code = ["", f"edges = [0, {', '.join(cuts)}, {count}]"]
    if not _is_dealt(feed):
        pairs = enumerate(itertools.pairwise(range(len(names) + 1)))
        parts = (f"{literal(names[i])}: slice(edges[{a}], edges[{b}])" for i, (a, b) in pairs)
        return [*code, f"parts = {{{', '.join(parts)}}}"]
    return [
        *code,
        f"parts = np.repeat({literal(names)}, np.diff(edges))",
        f"np.random.default_rng({splitting.split_seed}).shuffle(parts)",
        "def pick(items, part):",
        "    return [items[index] for index in np.flatnonzero(parts == part)]",
    ]


def _saved_cuts(feed: TextFeed) -> list[str]:
    """Where each later part begins, in data that came with its splits."""
    sizes = [len(rows.starts) for rows in feed.parts.rows.values()]
    if feed.corpus.is_stream and feed.parts.stretches:
        sizes = [*map(len, feed.parts.stretches.values())]
    return [*map(str, itertools.accumulate(sizes[:-1]))]


def _is_dealt(feed: TextFeed) -> bool:
    splitting = feed.recipe.splitting
    return bool(splitting.split) and splitting.split_seed is not None and not feed.corpus.is_stream


def _in_part(feed: TextFeed, items: str, part: str) -> str:
    if len(feed.parts.rows) == 1:
        return items
    if not _is_dealt(feed):
        return f"{items}[parts[{part}]]"
    return f"pick({items}, {part})"


def _vocabulary(draft: Draft, feed: TextFeed) -> Code:
    rules = feed.recipe.vocabulary
    if rules.vocabulary_from:
        tokens = json.dumps(feed.tokens_by_id.to_list(), ensure_ascii=False, indent=0)
        path = draft.attach("vocabulary.json", tokens.encode())
        return [
            f"# The vocabulary of {literal(Path(rules.vocabulary_from).name)}.",
            f"VOCABULARY = {path}",
            "vocabulary = json.loads(VOCABULARY.read_bytes())",
        ]
    code = ["# The vocabulary sees the training part alone."] if len(feed.parts.rows) > 1 else []
    counted = f"token for row in {_in_part(feed, 'rows', literal('train'))} for token in row"
    if feed.corpus.is_stream:
        counted = _in_part(feed, "stream", literal("train"))
    specials = [token for token, _ in feed.census.reserved]
    code += [f"SPECIALS = {literal(specials)}", f"counts = Counter({counted})"]
    in_order = "known = [token for token in counts if token {}]  # as first seen"
    is_first_seen = rules.vocabulary_order == "first-seen"
    if is_first_seen and rules.top_k is None:
        code.append(in_order.format("not in SPECIALS"))
    else:
        code.append("known = sorted(set(counts) - set(SPECIALS))")
    if rules.min_count > 1:
        code.append(f"known = [token for token in known if counts[token] >= {rules.min_count}]")
    if rules.top_k is not None or rules.vocabulary_order == "frequency":
        top = "" if rules.top_k is None else f"[:{rules.top_k}]"
        known = f"sorted(known, key=counts.get, reverse=True){top}"
        if is_first_seen:
            code += [f"kept = set({known})", in_order.format("in kept")]
        else:
            is_by_count = rules.vocabulary_order == "frequency"
            code.append(f"known = {known if is_by_count else f'sorted({known})'}")
    return [*code, "vocabulary = SPECIALS + known"]


def _as_ids(feed: TextFeed, tokens: str) -> str:
    unknown = feed.specials.unknown
    each = "id_of[token]" if unknown is None else f"id_of.get(token, {unknown})"
    return tokens if feed.subwords else f"[{each} for token in {tokens}]"


def _framed(frame: RowFormat) -> str:
    """The expression for `ids` with the added tokens, and cut."""
    start, end = "START + " if frame.prefix else "", " + END" if frame.suffix else ""
    row = f"{start}ids{end}"
    if frame.rules.max_length is not None:
        whole = f"({row})" if start or end else row
        if frame.rules.cut_side == "left":
            row = f"{whole}[-MAX_LENGTH:]"
        elif frame.rules.keep_eos and end:
            body = f"({start}ids)" if start else "ids"
            row = f"{body}[: MAX_LENGTH - len(END)] + END"
            row = row if frame.rules.max_length >= len(frame.suffix) else "END[-MAX_LENGTH:]"
        else:
            row = f"{whole}[:MAX_LENGTH]"
    return row


def _examples(feed: TextFeed) -> Code:
    row, labelled = _framed(feed.frame), feed.classes is not None
    fields = ["rows", "labels"] if labelled else ["rows"]
    label = ', "labels": self.labels[index]' if labelled else ""
    unknown = feed.specials.unknown
    remark = "" if feed.subwords or unknown is None else f"  # {unknown} is <unk>"
    return [
        "class Examples(Dataset):",
        f"    def __init__(self, {', '.join(fields)}):",
        *(f"        self.{field} = {field}" for field in fields),
        "",
        "    def __len__(self):",
        "        return len(self.rows)",
        "",
        "    def __getitem__(self, index):",
        f"        ids = {_as_ids(feed, 'self.rows[index]')}{remark}",
        *([f"        ids = {row}"] if row != "ids" else []),
        f'        return {{"input_ids": torch.tensor(ids, dtype=torch.int64){label}}}',
        f"dataset = Examples({', '.join(_in_part(feed, field, 'PART') for field in fields)})",
    ]


def _blocks(feed: TextFeed) -> Code:
    return [
        "class Blocks(Dataset):",
        "    def __init__(self, tokens):",
        f"        self.ids = torch.tensor({_as_ids(feed, 'tokens')})",
        "        self.starts = range(0, len(tokens) - 1, BLOCK)",
        "",
        "    def __len__(self):",
        "        return len(self.starts)",
        "",
        "    def __getitem__(self, index):",
        "        start = self.starts[index]",
        "        ids = self.ids[start : start + BLOCK + 1]",
        "        # Each token's target is the next one.",
        '        return {"input_ids": ids[:-1], "targets": ids[1:]}',
        f"dataset = Blocks({_in_part(feed, 'stream', 'PART')})",
    ]


def _collate(feed: TextFeed) -> Code:
    rules, is_stream = feed.frame.rules, feed.corpus.is_stream
    padded = "pad_sequence(rows, batch_first=True, padding_value=value)"
    code = ["def pad(rows, value):"]
    if rules.pad_side == "left":
        code.append("    rows = [row.flip(0) for row in rows]  # to pad on the left")
    width = "padded.shape[1]"
    extra = f"-{width} % {rules.pad_multiple}" if rules.pad_multiple > 1 else None
    if rules.max_length is not None and rules.pad_to == "max-length":
        limit = "BLOCK" if is_stream else "MAX_LENGTH"
        rounding = f" + -{limit} % {rules.pad_multiple}" if rules.pad_multiple > 1 else ""
        extra = f"{limit}{rounding} - {width}"
    if extra:
        code += [f"    padded = {padded}", f"    extra = {extra}"]
        padded = "torch.nn.functional.pad(padded, (0, extra), value=value)"
    code += [
        f"    return {padded}.flip(1)" if rules.pad_side == "left" else f"    return {padded}",
        "def collate(items):",
        '    ids = [item["input_ids"] for item in items]',
        "    return {",
        '        "input_ids": pad(ids, PAD),',
        "        # The mask comes from the lengths: a real token can have the id PAD.",
        '        "attention_mask": pad([torch.ones_like(row) for row in ids], 0),',
    ]
    if is_stream:
        code.append(f"        # The loss ignores a target of {IGNORED_TARGET}.")
        code.append(
            f'        "targets": pad([item["targets"] for item in items], {IGNORED_TARGET}),'
        )
    if feed.classes is not None:
        code.append('        "labels": torch.tensor([item["labels"] for item in items]),')
    return [*code, "    }"]

"""The text pipeline as code: classes, tokens, parts and vocabulary."""

import itertools
import json
from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.tokenizers import PATTERNS
from batchlens.export.script.chats import write_answers, write_chats
from batchlens.export.script.corpus import write_corpus
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal, path_literal
from batchlens.export.script.snippets import cut_expressions
from batchlens.export.script.text_dataset import text_dataset
from batchlens.readers.subwords import class_folder, tokenizer_files

_WORDS = f'r"{PATTERNS["words"]}"'


def write_text_steps(draft: Draft, feed: TextFeed) -> None:
    """The steps up to `dataset` and `collate`."""
    framing, is_stream, chats = feed.framing, feed.corpus.is_stream, feed.chats
    added = {"START": feed.unpacked.framing.prefix, "END": feed.unpacked.framing.suffix}
    draft.declare(f"PAD = {framing.pad_id}")
    draft.declare(*(f"{name} = {list(ids)}" for name, ids in added.items() if ids))
    if framing.rules.max_length is not None:
        draft.declare(f"{'BLOCK' if is_stream else 'MAX_LENGTH'} = {framing.rules.max_length}")
    if len(feed.parts.rows) > 1:
        draft.declare(f"PART = {literal(feed.recipe.splitting.part)}")
    if chats is None:
        write_corpus(draft, feed.corpus, is_head=feed.recipe.read_options.first_rows is not None)
    else:
        write_chats(draft, feed, chats.tokens)
    draft.write(*_classes(feed), "", *_tokens(feed))
    if chats is not None:
        write_answers(draft, feed, chats.tokens)
    if chats is not None and chats.tokens.rendered.chats.are_pairs:
        draft.write("sides, rows = rows, [rows[i] + rows[i + 1] for i in range(0, len(rows), 2)]")
    draft.write(*_parts(feed))
    if feed.subwords is None:
        draft.write("", *_vocabulary(draft, feed))
        draft.write("id_of = {token: number for number, token in enumerate(vocabulary)}")
    draft.write(*text_dataset(feed, _in_part(feed, "{}", "PART")))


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
        parts = (f"{literal(n)}: slice(edges[{i}], edges[{i + 1}])" for i, n in enumerate(names))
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
    specials = [token for token, _ in feed.token_counts.reserved]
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

"""The code that reads a corpus into `texts`, and its `labels`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.core.table_layout import Layout
from batchlens.core.text.corpus import Corpus
from batchlens.export.script.cells import is_gzipped, script_encoding, table_ways, text_ways
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.values import literal, path_literal, pattern_literal
from batchlens.readers.formats.prose import LABELLED_LINES
from batchlens.readers.formats.tagged import IN_QUOTES, LABEL, LEADING_LABELS
from batchlens.readers.text_file import TextFile

# For each unit, what the script says of it and the examples of `text`.
_UNITS = {
    "line": ("One example per line.", '[line for line in text.split("\\n") if line.strip()]'),
    "paragraph": (
        "One example per paragraph.",
        r're.findall(r"(?m)^(?=.*\S).*(?:\n(?=.*\S).*)*", text)',
    ),
    "file": (
        "One example per file, without blank lines around it.",
        r're.findall(r"(?m)^(?=.*\S)(?s:.*\S).*", text)',
    ),
    "stream": ("One stream, line ends included.", r're.findall(r".*\n|.+", text)'),
}
_SENTENCES = '''
def sentences(text):
    """A token and its tags on each line, and a blank line after each sentence."""
    tokens = []
    for line in [*text.split("\\n"), ""]:
        if re.match(BLANK, line):
            yield from [" ".join(tokens)] if tokens else []
            tokens = []
        elif not re.search(ASIDE, line):
            tokens += {tokens}
'''


def corpus_code(corpus: Corpus, path: Path, name: str, read_options: ReadOptions) -> Code:
    """`name` is what the script calls the path."""
    draft = Draft.given([f"{name} = {path_literal(path)}"])
    layout, head = corpus.notes.layout, []
    if read_options.first_rows is not None:
        head = [f"texts = texts[:{len(corpus)}]"]
        head += [f"labels = labels[:{len(corpus)}]"] * (corpus.labels is not None)
        if corpus.notes.decisions["examples"] in ("paragraph", "file") or _joins_tokens(corpus):
            cut, end = len(corpus.texts[-1]) - corpus.is_stream, r' + "\n"' * corpus.is_stream
            head.append(f"texts[-1] = texts[-1][:{cut}]{end}  # the last row read")
    if layout is not None:
        ways = _table_ways(corpus, layout, path, name)
    elif corpus.files is not None:
        ways = _folder_ways(corpus, corpus.files, path, name, read_options)
    else:
        opening, examples = _cutting(corpus)
        cutting = [*opening, f"texts = {examples}", *_labels_in_front(corpus)]
        ways = ([*text, *cutting] for text in text_ways(path, name, corpus.notes))
    texts = corpus.texts.to_list()
    labels = None if corpus.labels is None else corpus.labels.cast(pl.String).to_list()
    return draft.first(
        "the examples",
        ([*way, *head] for way in ways),
        lambda tried: tried["texts"] == texts and tried.names.get("labels") == labels,
    ).lines


def _joins_tokens(corpus: Corpus) -> bool:
    return bool(corpus.notes.tagging or corpus.notes.sentence_column)


def _cutting(corpus: Corpus) -> tuple[Code, str]:
    """What comes first, and the expression for the examples of `text`."""
    if tagging := corpus.notes.tagging:
        patterns = [
            f"TOKEN = {pattern_literal(tagging.token)}",
            f"BLANK = {pattern_literal(tagging.blank)}",
            f"ASIDE = {pattern_literal(tagging.aside)}",
        ]
        examples = r'[one + "\n" for one in sentences(text)]'
        tokens = "re.findall(TOKEN, line)"
        if tagging.quoted:
            bare = rf"""re.sub({literal(IN_QUOTES)}, r"\1", one).replace('""', '"')"""
            tokens = f"[{bare} for one in {tokens}]"
        opening = [*patterns, _SENTENCES.format(tokens=tokens)]
        return opening, examples if corpus.is_stream else "list(sentences(text))"
    comment, examples = _UNITS[corpus.notes.decisions["examples"]]
    return [f"# {comment}"], examples


def _labels_in_front(corpus: Corpus) -> Code:
    if corpus.notes.format != LABELLED_LINES:
        return []
    labels = [
        f"labels = [re.findall({pattern_literal(LABEL)}, front) for front, _ in pairs]",
        'labels = [", ".join(found) or None for found in labels]',
    ]
    return [
        f"LABELLED = {pattern_literal(f'({LEADING_LABELS}|)(.*)')}",
        "pairs = [re.match(LABELLED, line).groups() for line in texts]",
        "pairs = [(front, rest) for front, rest in pairs if rest.strip()]",
        "texts = [rest for _, rest in pairs]",
        *labels * (corpus.labels is not None),
    ]


def _table_ways(corpus: Corpus, layout: Layout, path: Path, name: str) -> Iterator[Code]:
    columns, label = layout.text_columns, None if corpus.labels is None else layout.label_column
    sentence = corpus.notes.sentence_column
    used = list(dict.fromkeys([*columns, *filter(None, [label, sentence])]))
    code = ["table = table.cast(pl.String)"] if corpus.notes.format == "Parquet" else []
    if len(columns) > 1:
        code += [
            f'cells = pl.col({literal(list(columns))}).replace("", None)',
            'example = pl.concat_str(cells, separator="\\n", ignore_nulls=True)',
        ]
    else:
        code.append(f"example = pl.col({literal(columns[0])})")
    example = 'example + "\\n"' if corpus.is_stream else "example"
    code.append(r'table = table.filter(example.str.contains(r"[^\s\x1c-\x1f]"))  # not blank')
    if sentence:
        code += [
            "# A token in each row, and one example per sentence.",
            f'sentence = pl.col({literal(sentence)}).replace("", None).forward_fill().rle_id()',
            'table = table.group_by(sentence, maintain_order=True).agg(example.str.join(" "))',
        ]
    code.append(f"texts = table.select({example}).to_series().to_list()")
    if label:
        code.append(f'labels = table[{literal(label)}].str.strip_chars().replace("", None)')
        code.append("labels = labels.to_list()")
    for way in table_ways(path, name, corpus.notes, used, spill=columns[-1]):
        yield [*way, *code]


def _folder_ways(
    corpus: Corpus, files: pl.Series, folder: Path, name: str, read_options: ReadOptions
) -> Iterator[Code]:
    names: list[str] = files.unique(maintain_order=True).to_list()
    suffixes = sorted({Path(one.lower().removesuffix(".gz")).suffix for one in names})
    every = f'paths = sorted({name}.rglob("*"), key=lambda path: (path.parent.parts, path.name))'
    listings: list[Code] = [
        [f"paths = sorted({name}.rglob({literal('*' + suffixes[-1])}))"],
        [
            f"SUFFIXES = {literal(suffixes)}",
            "def is_text(path):",
            f'    hidden = any(part.startswith(".") for part in path.relative_to({name}).parts)',
            '    suffix = Path(path.name.lower().removesuffix(".gz")).suffix',
            "    return suffix in SUFFIXES and path.is_file() and not hidden",
            every,
            "paths = list(filter(is_text, paths))",
        ],
    ]
    cutting, examples = _cutting(corpus)
    start, loop = "texts = []", [f"    texts += {examples}"]
    if corpus.is_stream:
        ending = 'if text and path != paths[-1] and not text.endswith("\\n"):'
        loop = [f"    {ending}", '        text += "\\n"', *loop]
    if corpus.labels is not None:
        start = "texts, labels = [], []"
        loop.append("    labels += [path.parent.name] * (len(texts) - len(labels))")
    for constants, opening in _file_ways(folder, names, name, read_options):
        for listing in listings:
            head = [*constants, *listing, *cutting, start]
            yield [*head, "for path in paths:", *opening, *loop]


def _file_ways(
    folder: Path, names: list[str], name: str, read_options: ReadOptions
) -> Iterator[tuple[Code, Code]]:
    """Constants, and the code that reads one `path`. Each file can have its own encoding."""
    usual = literal(script_encoding(read_options.encoding or "utf-8"))
    yield [], [f"    text = path.read_text(encoding={usual})"]
    encodings: dict[str, str] = {}
    for one in names:
        report_progress("Trying the script on the folder", len(encodings) / len(names))
        file = TextFile(folder / one, read_options)
        for _ in file.blocks():
            pass
        encodings[one] = script_encoding(file.decisions()["encoding"])
    commonest = Counter(encodings.values()).most_common(1)[0][0]
    others = {one: encoding for one, encoding in encodings.items() if encoding != commonest}
    constants, code = [], [f"    encoding = {literal(commonest)}"]
    if others:
        constants = [f"ENCODINGS = {literal(others)}"]
        key = f"path.relative_to({name}).as_posix()"
        code = [f"    encoding = ENCODINGS.get({key}, {literal(commonest)})"]
    opener = "Path.open"
    if any(is_gzipped(folder / one) for one in names):
        code.append('    opener = gzip.open if path.read_bytes()[:2] == b"\\x1f\\x8b" else open')
        opener = "opener"
    code.append(f'    with {opener}(path, "rt", encoding=encoding, errors="ignore") as file:')
    yield constants, [*code, '        text = file.read().removeprefix("\\ufeff")']

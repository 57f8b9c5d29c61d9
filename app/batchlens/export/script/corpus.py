"""The code that reads a corpus into `texts`, and its `labels`."""

from pathlib import Path

import polars as pl

from batchlens.core.table_layout import Layout
from batchlens.core.text.corpus import Corpus
from batchlens.export.script.draft import Code, Draft, Names
from batchlens.export.script.literals import literal
from batchlens.export.script.table import table_code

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


def write_corpus(draft: Draft, corpus: Corpus, *, is_head: bool) -> None:
    """`is_head`: only the first rows of the source were read."""
    wanted = {"texts": corpus.texts}
    if corpus.labels is not None:
        wanted["labels"] = corpus.labels.cast(pl.String)

    def fits(names: Names) -> bool:
        return all(pl.Series(names[name], dtype=pl.String).equals(wanted[name]) for name in wanted)

    layout = corpus.notes.layout
    code = _from_table(corpus, layout) if layout else _from_prose(corpus, draft.source)
    if code and is_head:
        code = [*code, *(f"{name} = {name}[:{len(corpus)}]" for name in wanted)]
    if not draft.attempt(code, fits):
        draft.read_cleaned(pl.DataFrame(wanted))
        draft.write(*(f'{name} = table["{name}"].to_list()' for name in wanted))


def _from_table(corpus: Corpus, layout: Layout) -> Code:
    columns, label = layout.text_columns, None if corpus.labels is None else layout.label_column
    reading = table_code(corpus.notes, [*columns, label] if label else columns)
    if not reading or not columns:
        return []
    example = f"pl.col({literal(columns[0])})"
    if len(columns) > 1:
        example = f'pl.concat_str({literal(list(columns))}, separator="\\n", ignore_nulls=True)'
    code = [
        *reading,
        f'example = {example} + "\\n"' if corpus.is_stream else f"example = {example}",
        'table = table.filter(example.str.strip_chars() != "")',
        "texts = table.select(example).to_series().to_list()",
    ]
    if label:
        code.append(f"labels = table[{literal(label)}].cast(pl.String).str.strip_chars().to_list()")
    return code


def _from_prose(corpus: Corpus, source: Path) -> Code:
    decisions = corpus.notes.decisions
    has_labels_in_text = corpus.labels is not None and corpus.files is None
    if has_labels_in_text or decisions.get("examples") not in _UNITS:
        return []
    comment, examples = _UNITS[decisions["examples"]]
    encoding = decisions.get("encoding", "utf-8")
    # Editors add a byte order mark to UTF-8 unasked.
    option = f"encoding={literal('utf-8-sig' if encoding in ('utf-8', 'ascii') else encoding)}"
    if corpus.files is None:
        reading = [f"text = DATA.read_text({option})"]
        if source.suffix.lower() == ".gz":
            reading = [f'with gzip.open(DATA, "rt", {option}) as file:', "    text = file.read()"]
        return [*reading, f"# {comment}", f"texts = {examples}"]
    code = [
        f"# {comment}",
        "texts = []" if corpus.labels is None else "texts, labels = [], []",
        f"for path in sorted(DATA.rglob({literal('*' + Path(corpus.files[0]).suffix)})):",
        f"    text = path.read_text({option})",
        f"    texts += {examples}",
    ]
    if corpus.labels is not None:
        code.append("    labels += [path.parent.name] * (len(texts) - len(labels))")
    return code

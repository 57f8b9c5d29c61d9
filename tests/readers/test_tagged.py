"""Corpora with a token on each line, or a label in front of it."""

import pytest

from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.readers.source import read_source
from tests.export.test_script import compare, written

SENTENCES = ["Mira rows to Oslo .", 'We said " # 7 " , twice .', "NA null x^2 #boats !"] * 20


def tag(token):
    return "B-LOC" if token.istitle() else "O"


def corpus_of(line, before="", after="\n"):
    return "".join(
        before.format(text=text)
        + "".join(f"{line(n, token)}\n" for n, token in enumerate(text.split(), 1))
        + after
        for text in SENTENCES
    )


def universal(number, token):
    contraction = "2-3\tboth" + "\t_" * 8 + "\n"
    return contraction * (number == 2) + f"{number}\t{token}\t_\tX\t_\t_\t0\tdep\t_\t_"


def quoted(token):
    return '"' + token.replace('"', '""') + '"'


LAYOUTS = {
    "2003": "-DOCSTART- -X- -X- O\n\n" + corpus_of(lambda _, t: f"{t} NN I-NP {tag(t)}"),
    "universal": corpus_of(universal, "# sent_id = 1\n# text = {text}\n"),
    "tabs, padded": corpus_of(lambda _, t: f"{t}\t{tag(t)}", after="\t\n\n"),
    "titled": "Harbour notes\t\nFirst draft\n\n" + corpus_of(lambda _, t: f"{t}\t{tag(t)}"),
    "from a spreadsheet": corpus_of(lambda _, t: f"{quoted(t)},{tag(t)}", after=",\n"),
    "semicolons": "word;tag\n" + corpus_of(lambda _, t: f"{quoted(t)};{tag(t)};", after=";;\n"),
    "tag first": corpus_of(lambda _, t: f"{tag(t)}\t{t}"),
    "header": "word\ttag\n" + corpus_of(lambda _, t: f"{t}\t{tag(t)}").rstrip(),
    "parts of speech": corpus_of(lambda _, t: f"{t} {'noun' if t.istitle() else 'other'}"),
    "numbered once": "Sentence #,Word,Tag\n"
    + corpus_of(lambda n, t: f"{'Sentence: @' * (n == 1)},{quoted(t)},{tag(t)}", after="")
    .replace("@", "{}")
    .format(*range(60)),
    "numbered throughout": "sentence_id,words,labels\n"
    + "".join(f"{n},{quoted(t)},O\n" for n, text in enumerate(SENTENCES) for t in text.split()),
}


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
@pytest.mark.parametrize("kind", LAYOUTS)
def test_one_example_per_sentence(read, small_blocks, kind, name):
    corpus = read(LAYOUTS[kind].replace("\n", "\r\n"), name)
    assert (corpus.texts.to_list(), corpus.labels) == (SENTENCES, None)


def test_lines_are_accounted_for(read):
    corpus = read(LAYOUTS["universal"], "a.conllu")
    assert corpus.lines[:2].tolist() == [3, 12]
    assert corpus.notes.skipped[0].lines[:4].tolist() == [1, 2, 4, 10]
    assert corpus.notes.skipped[0].texts[0] == "# sent_id = 1"
    assert read(LAYOUTS["2003"], "a.txt", first_rows=2).texts.to_list() == ["Mira rows"]


def test_the_unit_can_be_chosen(read):
    assert read(LAYOUTS["2003"], "a.txt", examples="line").texts[1] == "Mira NN I-NP B-LOC"
    bare = corpus_of(lambda _, token: token)
    assert read(bare, "a.txt", examples="sentence").texts.to_list() == SENTENCES
    assert read(LAYOUTS["2003"], "a.txt", examples="stream").texts[0] == f"{SENTENCES[0]}\n"


@pytest.mark.parametrize(
    "text",
    [
        "grey water\nslow boats\n\ncold hands\nwarm bread\n",
        "Mira B\nOle A\nIda B\n\nPer E\nLiv B\n",
        "1 apples\n2 pears\n\n1 nails\n2 screws\n",
        "the tea was hot\tO\nit came late\tB-1\n\nwe liked it\tO\nnot again\tO\n",
    ],
)
def test_other_lines_in_groups_are_not_sentences(read, text):
    assert len(read(text, "a.txt")) == len([line for line in text.split("\n") if line])


def test_a_folder_of_tagged_files(tmp_path):
    for name in ("a.conll", "b.txt"):
        written(tmp_path / "parts" / name, LAYOUTS["2003"].rstrip())
    assert read_source(tmp_path / "parts", ReadOptions()).texts.to_list() == SENTENCES * 2
    compare(tmp_path / "parts", tmp_path)


LABELLED = "__label__tea a hot cup\n\n__label__tea __label__ice a cold one\n__label__ice \n"


def test_labels_in_front_are_not_tokens(read):
    corpus = read(LABELLED, "a.txt")
    assert corpus.texts.to_list() == ["a hot cup", "a cold one"]
    assert corpus.labels.to_list() == ["tea", "tea, ice"]
    assert read(LABELLED, "a.txt", examples="line").texts[0] == "__label__tea a hot cup"


@pytest.mark.parametrize(
    "options", [{}, {"first_rows": 7}, {"examples": "stream", "max_length": 8}]
)
@pytest.mark.parametrize("kind", [*LAYOUTS, "labelled"])
def test_the_script_reads_it_alike(tmp_path, kind, options):
    compare(written(tmp_path / "a.txt", LAYOUTS.get(kind, LABELLED * 9)), tmp_path, **options)

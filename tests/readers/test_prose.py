import gzip
import io

import numpy as np
import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime import memory as limits
from batchlens.core.runtime.progress import Cancelled, watching_progress
from batchlens.readers import text_file
from batchlens.readers.source import read_source

POEM = "rain on the roof\n\n  soft, then loud \nand gone\n \t\nsun"


def skipped(source):
    return {entry.reason: entry.lines.tolist() for entry in source.notes.skipped}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_lines_stay_as_they_are(read, end, encoding):
    corpus = read(POEM.replace("\n", end).encode(encoding), "poem.txt")
    assert corpus.texts.to_list() == ["rain on the roof", "  soft, then loud ", "and gone", "sun"]
    assert corpus.lines.tolist() == [1, 3, 4, 6]
    assert skipped(corpus) == {"blank": [2, 5]}


def test_paragraphs_and_whole_files(read):
    paragraphs = read(POEM, "poem.txt", examples="paragraph")
    assert paragraphs.texts.to_list() == ["rain on the roof", "  soft, then loud \nand gone", "sun"]
    assert paragraphs.lines.tolist() == [1, 3, 6]
    whole = read(POEM, "poem.txt", examples="file")
    assert whole.texts.to_list() == [POEM]
    assert skipped(whole) == {}


@pytest.mark.parametrize("text", [POEM, POEM + "\n", "\n" + POEM + "\n\n"])
def test_a_stream_keeps_every_character(read, text):
    corpus = read(text, "poem.txt", examples="stream")
    assert corpus.is_stream
    assert "".join(corpus.texts) == text


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_python_across_blocks(read, small_blocks, seed):
    pieces = ["oak", "x^", "é", "語", " ", "\u00a0", "\x1c", '"', ",", "\n", "\r\n", "\r", "\u2028"]
    text = "A walk.\n" + "".join(np.random.default_rng(seed).choice(pieces, 6000))
    expected = [
        (number, line.removesuffix("\n"))
        for number, line in enumerate(io.StringIO(text, newline=None), 1)
        if line.split()
    ]
    data = text.encode("utf-16" if seed % 2 else "utf-8")
    corpus = read(gzip.compress(data) if seed % 3 else data, "walk.txt")
    assert list(zip(corpus.lines.tolist(), corpus.texts, strict=True)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "well, maybe\nno, never\nyes, always\n",
        "1 pear a day\n2 birds in hand\n3 ships at sea\n",
        "In 1990, we left\nIn 1991, we came\nIn 1992, we won\n",
        "I paid 1,200 for it\nYou paid 3,400\n",
        "stop\tright there\nwho goes\nno one\tat all\n",
        "\tindented once\n\tindented twice\n\tand again\n",
        "Part\n1\nIt was dark.\n2\nIt was light.\n",
        "[Verse 1]\n{softly}\nla la\n",
        "12 5 7\n3 4\n9 9 9 9 1\n4\n",
        "你好,世界\n今天,天气好\n我们,走吧\n",
        '"Wait\nplease" she said\n',
        "x^2 is a square\nx^3 is a cube\n",
    ],
)
def test_prose_is_not_a_table(read, text):
    assert read(text, "notes.txt").texts.to_list() == text.splitlines()


def test_a_folder_gives_files_and_classes(tmp_path):
    files = {"good/b.txt": "fine\n\nvery fine", "good/a.txt": "nice", "bad/c.txt": "poor\n"}
    for name, text in {**files, "bad/.hidden": "no", "bad/photo.png": "no"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    corpus = read_source(tmp_path, ReadOptions())
    assert corpus.texts.to_list() == ["poor", "nice", "fine", "very fine"]
    assert corpus.files.to_list() == ["bad/c.txt", "good/a.txt", "good/b.txt", "good/b.txt"]
    assert corpus.labels.to_list() == ["bad", "good", "good", "good"]
    assert corpus.lines.tolist() == [1, 1, 1, 3]
    assert "1 others left out" in corpus.notes.format
    by_file = read_source(tmp_path, ReadOptions(examples="file"))
    assert by_file.texts.to_list() == ["poor", "nice", "fine\n\nvery fine"]


def test_first_rows_stops_early(read, small_blocks):
    shares = []
    with watching_progress(lambda _activity, share: shares.append(share)):
        corpus = read("one more line\n\n" * 20_000, "a.txt", first_rows=3)
    assert corpus.lines.tolist() == [1, 3, 5]
    assert skipped(corpus) == {"blank": [2, 4]}
    assert max(shares) < 0.1


@pytest.mark.parametrize("text", ["some words\n" * 5000, "a,b\n" + "1.5,2\n" * 5000])
def test_cancel_stops_the_read(read, small_blocks, text):
    def cancel_halfway(_activity, share):
        if share and share > 0.5:
            raise Cancelled

    with watching_progress(cancel_halfway), pytest.raises(Cancelled):
        read(text)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04\x14\0\0\0", "zip archive"),
        (b"%PDF-1.7\n", "a PDF"),
        (gzip.compress(b"many words\n" * 500)[:40], "damaged or cut gzip"),
    ],
)
def test_unusable_files_name_the_cause(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


def test_missing_paths_and_wrong_encodings(read, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_source(tmp_path / "gone.txt", ReadOptions())
    with pytest.raises(InputError, match="empty of text files"):
        read_source(tmp_path, ReadOptions())
    with pytest.raises(InputError, match="not known"):
        read("words", encoding="rot13")
    with pytest.raises(InputError, match=r"Line 1 of data\.csv is not utf-8 text after 'caf'"):
        read(b"caf\xe9 au lait", encoding="utf-8")


def test_a_line_past_the_limit_is_refused(read, small_blocks, monkeypatch):
    monkeypatch.setattr(text_file, "LONGEST_LINE", 5000)
    with pytest.raises(InputError, match=r"Line 2 of a\.txt is longer"):
        read("short\n" + "long " * 2000, "a.txt")


def test_a_file_too_large_for_memory_offers_its_first_rows(read, small_blocks, monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 100_000)
    monkeypatch.setattr(limits, "_USABLE_SHARE", 0)
    text = "one more line\n" * 20_000
    with pytest.raises(InputError, match="--first-rows") as refusal:
        read(text, "a.txt")
    changes = refusal.value.remedies[0].changes
    assert len(read(text, "a.txt", **changes)) == changes["first_rows"] > 100

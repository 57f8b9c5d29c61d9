import numpy as np
import pytest

from batchlens.core.errors import InputError

LINES = {
    "cp1252": "le café du matin était déjà froid, “très” froid",
    "cp1250": "Wczoraj padał śnieg, a żółty pociąg się spóźnił",
    "cp1251": "утром пошёл тёплый дождь, а вечером выглянуло солнце",
    "cp1253": "Σήμερα ο καιρός είναι πολύ καλός",
    "cp932": "朝から雨が降っていましたが午後には晴れました",
    "gbk": "今天早上下了很大的雨火车晚点了十分钟",
}


@pytest.mark.parametrize("encoding", LINES)
def test_older_encodings(read, encoding):
    assert read(LINES[encoding].encode(encoding), "a.txt").texts.to_list() == [LINES[encoding]]


@pytest.mark.parametrize("rare", ["20°C", "5 €", "£4", "it’s", "😀", "\x1b[1m", "~{a~}"])
@pytest.mark.parametrize("lines_before", [0, 2, 2000])
def test_valid_utf8_is_never_taken_for_anything_else(read, small_blocks, rare, lines_before):
    text = "plain words\n" * lines_before + f"it was {rare} then"
    assert read(text, "a.txt").texts[-1] == f"it was {rare} then"


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("encoding", LINES)
def test_a_stray_byte_is_refused_with_its_line(read, small_blocks, encoding, end):
    random = np.random.default_rng(0)
    for number in [4, *random.integers(5, 200, 4), 200]:
        lines = [LINES[encoding].encode()] * 200
        lines[number - 1] += bytes([random.integers(128, 256)])
        with pytest.raises(InputError, match=rf"Line {number} of a\.txt is not utf-8") as refusal:
            read(end.join(lines), "a.txt")
        assert not refusal.value.remedies


def test_a_late_accent_of_an_older_encoding_is_one_click_away(read, small_blocks):
    data = ("plain words\n" * 2000 + "le café\n").encode("cp1252")
    with pytest.raises(InputError, match="Line 2,001") as refusal:
        read(data, "a.txt")
    assert read(data, "a.txt", **refusal.value.remedies[0].changes).texts[-1] == "le café"

"""Where a tokenizer's own definition proves that a text can be cut without changing its ids.

Every step of the definition must be one that is known not to look across such a cut. With any
other step there are no cuts, and the library gets the texts whole.
"""

import itertools
import string
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from batchlens.core.text.word_cuts import WordCuts

Step = Mapping[str, Any]
Encode = Callable[[list[str]], list[list[int]]]

_MARKS = ',.;:!?)"-\n'
_UNICODE_FORMS = {"NFC", "NFD", "NFKC", "NFKD"}
# These change one letter, or one letter with its accents, at a time.
_BY_LETTER = {"Lowercase", "BertNormalizer", "StripAccents", "Precompiled"}
# These only add cuts, each decided by the two letters around it.
_ADDING_CUTS = {"Digits", "Punctuation"}

_ENDINGS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# The patterns of GPT-2, Llama 3, Qwen, GPT-4o and Mistral are made of these alternatives. None
# looks back, takes a space after anything but white space, or takes a mark after a letter, and
# between them they match every letter.
WORD_PATTERNS = frozenset(
    {r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"}
    | {
        rf"{words}|{digits}| ?{others}+{line_ends}*|\s*[\r\n]+|\s+(?!\S)|\s+"
        for words, others in (
            (rf"{_ENDINGS}|{_LEAD}\p{{L}}+", r"[^\s\p{L}\p{N}]"),
            (rf"{_ENDINGS}|{_LEAD}[\p{{L}}\p{{M}}]+", r"[^\s\p{L}\p{M}\p{N}]"),
            *(
                (
                    f"{_LEAD}{_UPPER}*{_LOWER}+{ending}|{_LEAD}{_UPPER}+{_LOWER}*{ending}",
                    r"[^\s\p{L}\p{N}]",
                )
                for ending in ("", f"{_ENDINGS}?")
            ),
        )
        for digits in (r"\p{N}", r"\p{N}{1,3}")
        for line_ends in (r"[\r\n]", r"[\r\n/]")
    }
)


def word_cuts(definition: Step, vocabulary: Mapping[str, int], encode: Encode) -> WordCuts | None:
    """`definition` is a parsed tokenizer.json."""
    normalizers = list(_steps(definition.get("normalizer"), "normalizers"))
    splitters = list(_steps(definition.get("pre_tokenizer"), "pretokenizers"))
    model, added = definition["model"], definition.get("added_tokens") or []
    if model.get("dropout") or not all(_is_plain(token, bool(normalizers)) for token in added):
        return None
    metaspace = next((step for step in splitters if step["type"] == "Metaspace"), {})
    # What a space has become by the time that the text is split.
    spaces = {step["content"] for step in normalizers if step["type"] == "Replace"} - {" "}
    cutter = next((step for step in splitters if step["type"] not in _ADDING_CUTS), None)
    glued = {token["content"][-1:] for token in added if token.get("rstrip")}
    lead = ""
    if not splitters and normalizers[:1] == [{"type": "Prepend", "prepend": "".join(spaces)}]:
        # As in Llama 2. What follows an added token gets that space too, so the two stay together.
        lead, glued = "a", {token["content"][-1:] for token in added}
    if cutter is not None and _cuts_at_spaces(cutter):
        later = splitters[splitters.index(cutter) + 1 :]
        is_known = all(map(_is_per_word, later)) and spaces <= {metaspace.get("replacement")}
        if not is_known or (spaces and not metaspace.get("split", True)):
            return None
    else:
        space = _space_in_unsplit_text(splitters, spaces)
        if space is None or space not in vocabulary or not _merges_pairs_only(model):
            return None
        glued |= {
            before
            for token in vocabulary
            if space in token[1:]
            for before, after in itertools.pairwise(token)
            if after == space
        } | {space}
    # Such a pattern reads runs of white space, which dropping a letter could join.
    by_pattern = cutter is not None and cutter["type"] in ("ByteLevel", "Split")
    others = normalizers[1:] if lead else normalizers
    if not all(_is_local(step, by_pattern and _cuts_at_spaces(cutter)) for step in others):
        return None
    end_words = partial(_end_words, encode, frozenset(glued), lead)
    has_spaced_token = any(" " in token["content"] for token in added)
    if lead and (len(others) > 1 or has_spaced_token or not end_words([lead])[0]):
        return None
    marks = _MARKS if _cuts_at_marks(cutter, normalizers, splitters) else ""
    inside = {pair for token in added for pair in itertools.pairwise(token["content"])}
    if any(after == " " and not before.isspace() for before, after in inside):
        return None
    taken = {after for before, after in inside if before in string.ascii_letters}
    afresh = _starting_afresh(added, bool(normalizers))
    stripping = {token["content"] for token in added if token.get("rstrip")}
    return WordCuts(
        marks="".join(mark for mark in marks if mark not in taken),
        added=afresh,
        separator=next((token for token in reversed(afresh) if token not in stripping), ""),
        end_words=end_words,
        lead=lead,
    )


def _steps(step: Step | None, key: str) -> Iterator[Step]:
    if step and step["type"] == "Sequence":
        for inner in step[key]:
            yield from _steps(inner, key)
    elif step:
        yield step


def _is_plain(token: Step, is_normalizing: bool) -> bool:
    """Whether an added token's own spelling tells where it can match."""
    if token.get("single_word") or (token.get("rstrip") and token["content"][-1:].isspace()):
        return False
    is_respelled = is_normalizing and token.get("normalized")
    return not is_respelled or (token["content"].isascii() and not token.get("rstrip"))


def _is_local(normalizer: Step, keeps_every_letter: bool) -> bool:
    kind = normalizer["type"]
    if kind in _UNICODE_FORMS or kind == "Lowercase":
        return True
    if keeps_every_letter:
        return False
    if kind == "Strip":
        return not normalizer["strip_left"]
    if kind == "Replace":
        is_of_spaces = normalizer["pattern"] in ({"String": " "}, {"Regex": " {2,}"})
        return is_of_spaces and len(normalizer["content"]) == 1
    return kind in _BY_LETTER


def _cuts_at_spaces(splitter: Step | None) -> bool:
    if splitter is None:
        return False
    kind = splitter["type"]
    if kind == "Split":
        # Since these patterns match everything, keeping the matches is the same as isolating them.
        keeps = (splitter["behavior"], splitter["invert"]) in (
            ("Isolated", False),
            ("Removed", True),
        )
        return keeps and splitter["pattern"].get("Regex") in WORD_PATTERNS
    if kind in ("ByteLevel", "Metaspace"):
        return bool(splitter.get("use_regex", True) and splitter.get("split", True))
    return kind in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")


def _is_per_word(splitter: Step) -> bool:
    """Whether it treats the first word of a text like any other."""
    if splitter["type"] == "Metaspace":
        return splitter.get("prepend_scheme") != "first"
    return splitter["type"] in {"ByteLevel", "Split", *_ADDING_CUTS}


def _space_in_unsplit_text(splitters: Sequence[Step], spaces: set[str]) -> str | None:
    """What stands for a space where the model gets whole texts, as in Mistral and Gemma."""
    for step in splitters:
        if step["type"] == "Metaspace":
            spaces = spaces | {step["replacement"]}
        # Gemma splits at spaces after it has replaced them all.
        elif not (spaces and step["type"] == "Split" and step["pattern"] == {"String": " "}):
            return None
    return next(iter(spaces)) if len(spaces) == 1 else None


def _merges_pairs_only(model: Step) -> bool:
    """Then it never joins two letters that no token of the vocabulary holds side by side."""
    whole_words = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges")
    return "merges" in model and not any(model.get(key) for key in whole_words)


def _cuts_at_marks(
    cutter: Step | None, normalizers: Sequence[Step], splitters: Sequence[Step]
) -> bool:
    if not _cuts_at_spaces(cutter) or cutter is None or cutter["type"] == "WhitespaceSplit":
        return False
    adds_space = any(
        step["type"] == "Metaspace" or step.get("add_prefix_space") for step in splitters
    )
    kinds = {step["type"] for step in normalizers}
    return not adds_space and kinds <= {*_UNICODE_FORMS, "BertNormalizer", "StripAccents"}


def _starting_afresh(added: Sequence[Step], is_normalizing: bool) -> tuple[str, ...]:
    """The added tokens that are found wherever they are spelled, whatever stands before them."""
    inner = {letter for token in added for letter in token["content"][1:]}
    reaching = {token["content"][:1] for token in added if token.get("lstrip")}
    return tuple(
        token["content"]
        for token in added
        if token["content"][:1] in set("<[") - inner - reaching
        and not (is_normalizing and token.get("normalized"))
    )


def _end_words(
    encode: Encode, glued: frozenset[str], lead: str, letters: Sequence[str]
) -> list[bool]:
    """Which letters a cut can follow. A normalizer's table of letters is data, so it is asked
    whether it drops a letter, turns it into a space, or joins it to one.
    """
    ends = [start + letter for letter in letters for start in ("a", "a ", "\xa0")]
    led, after, *ids = encode([lead, f"{lead} a", *ends, *(f"{end} a" for end in ends)])
    after = after[len(led) :]
    same = [alone + after == joined for alone, joined in zip(ids, ids[len(ends) :], strict=False)]
    return [
        unicodedata.category(letter)[0] in "LMNPS"
        and not {letter, unicodedata.normalize("NFKC", letter)[-1], letter.lower()} & glued
        and all(same[3 * index : 3 * index + 3])
        for index, letter in enumerate(letters)
    ]

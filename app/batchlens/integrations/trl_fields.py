"""What the fields of TRL's batches mean. verl and OpenRLHF follow the same conventions."""

from batchlens.core.batch import Batch, Field
from batchlens.core.batch.field_names import words_of

# The words that tell the two sides of a preference pair apart.
PAIR_SIDES = (("chosen", "rejected"), ("j", "k"), ("w", "l"), ("positive", "negative"))


def is_completion(name: str) -> bool:
    """Whether ids of this name are an answer alone, whose mask also says what is trained."""
    return bool(words_of(name) & {"completion", "completions", "response", "responses"})


def is_prompt(name: str) -> bool:
    return bool(words_of(name) & {"prompt", "prompts", "query", "queries"})


def marks_trained_tokens(name: str) -> bool:
    """Whether a loss mask is 1 on the tokens to learn. Others may be 1 on the steps before them."""
    return bool(words_of(name) & {"completion", "assistant"})


def advantages_of(batch: Batch) -> Field | None:
    """How much better each rollout, or each of its tokens, did than the rest of its group."""
    named = (f for f in batch.fields if words_of(f.name) & {"advantage", "advantages", "adv"})
    return next((field for field in named if field.values.dtype.kind in "iuf"), None)


def halves(pairs: int) -> tuple[slice, slice]:
    """The DPO and reward collators put all the chosen rows first, then all the rejected ones."""
    return slice(0, pairs), slice(pairs, 2 * pairs)

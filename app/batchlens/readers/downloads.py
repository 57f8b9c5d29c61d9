"""Which recipes would fetch a tokenizer, since only the user may ask for that."""

from collections.abc import Iterable

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe


def names_to_download(recipes: Iterable[Recipe], allowed: object = None) -> list[str]:
    """The tokenizers that are not on this machine, but for one that the user named."""
    names = {str(each.tokenizing.tokenizer) for each in recipes if each.tokenizing.is_subword}
    if not names:
        return []
    from batchlens.readers.subwords import needs_download

    return sorted(name for name in names if name != allowed and needs_download(name))


def refuse_downloads(holder: str, recipes: Iterable[Recipe], allowed: object = None) -> None:
    """For a recipe or a lesson, which may be a stranger's."""
    for name in names_to_download(recipes, allowed):
        raise InputError(
            f"{holder} would download the tokenizer {name} from Hugging Face. "
            f"To allow that, name it yourself: --tokenizer {name!r}."
        )

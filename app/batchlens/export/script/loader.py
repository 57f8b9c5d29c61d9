"""The end of every script: the order of an epoch, the loader, and the whole part."""

from batchlens.core.feed import BuiltFeed
from batchlens.core.order.epoch import BATCHES_PER_POOL
from batchlens.core.order.shuffles import MOST_SHUFFLED_AT_ONCE, PILES
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal

_BUFFER = '''
def shuffled(count, random):
    """Each draw takes a random slot of the buffer, and the next item refills it."""
    if count <= BUFFER_SIZE:
        return random.permutation(count).tolist()
    buffer, order = list(range(BUFFER_SIZE)), []
    slots = random.integers(BUFFER_SIZE, size=count - BUFFER_SIZE)
    for item, slot in enumerate(slots, BUFFER_SIZE):
        order.append(buffer[slot])
        buffer[slot] = item
    return order + random.permutation(buffer).tolist()
'''
_PILES = f'''
def shuffled(count, random):
    """Deals the items onto piles at random and shuffles each pile, which is quicker for so many."""
    if count <= {MOST_SHUFFLED_AT_ONCE:_}:
        return random.permutation(count).tolist()
    pile_of = random.integers({PILES}, size=count, dtype=np.uint8)
    piles = [random.permutation(np.flatnonzero(pile_of == pile)) for pile in range({PILES})]
    return np.concatenate(piles).tolist()
'''
_EPOCHS = '''
class Epochs:
    """Gives the loader the batches of a new epoch on each pass."""

    epoch = FIRST_EPOCH

    def __len__(self):
        return {count}

    def __iter__(self):
        self.epoch += 1
        yield from plan(self.epoch - 1)
'''
_MAIN = """
if __name__ == "__main__":
    for name, tensor in next(iter(loader)).items():
        print(name, tuple(tensor.shape), tensor.dtype)"""


def write_loader(draft: Draft, feed: BuiltFeed) -> None:
    """The steps that follow `dataset` and `collate`."""
    ordering = feed.recipe.ordering
    groups = ordering.group_by_length and feed.item_lengths is not None
    settings = [f"BATCH_SIZE = {ordering.batch_size}"]
    is_time_first = feed.kind is Kind.SERIES and feed.recipe.windowing.time_first
    is_stacked = feed.item_lengths is None and not is_time_first
    collate = "default_collate" if is_stacked else "collate"
    count = "len(dataset) // BATCH_SIZE * BATCH_SIZE" if ordering.drop_last else "len(dataset)"
    code: list[str] = []
    if ordering.shuffles:
        settings += [f"SEED = {ordering.seed}", f"FIRST_EPOCH = {ordering.epoch}"]
        if not ordering.shuffle:
            settings.append(f"BUFFER_SIZE = {ordering.shuffle_buffer}")
    if ordering.shuffles or groups:
        if groups:
            field = literal("input_ids" if feed.kind is Kind.TEXT else "x")
            length = f"len(dataset[i][{field}])"
            if len(feed.batch(0).texts()) > 1:
                length = "max(map(len, dataset[i].values()))"
            code.append(f"lengths = [{length} for i in range(len(dataset))]")
        code += _plan(ordering, groups, count, feed.item_count > MOST_SHUFFLED_AT_ONCE)
        batches = "plan(FIRST_EPOCH)" if ordering.shuffles else "plan()"
        options = f"batch_sampler={'Epochs()' if ordering.shuffles else batches}"
        indices = f"[index for batch in {batches} for index in batch]"
    else:
        options = "BATCH_SIZE, drop_last=True" if ordering.drop_last else "BATCH_SIZE"
        indices = f"range({count})"
    options += "" if is_stacked else ", collate_fn=collate"
    batch = f"{collate}([dataset[index] for index in indices])"
    if feed.kind is Kind.SERIES:
        batch = f"{{**{batch}, **about(indices)}}"
    elif extras := ", ".join(f"{literal(name)}: {name}" for name in feed.extra_arrays()):
        batch = f"{{**{batch}, {extras}}}"
    code += [
        f"loader = DataLoader(dataset, {options})",
        "def whole_part():",
        '    """The whole epoch as one batch."""',
        f"    indices = {indices}",
        f"    return {batch}",
    ]
    draft.declare(*settings)
    draft.write(*code, _MAIN)


def _plan(ordering: Ordering, groups: bool, count: str, is_large: bool) -> Code:
    def shuffled(things: str) -> str:
        if ordering.shuffle and not is_large:
            return f"random.permutation(len({things})).tolist()"
        return f"shuffled(len({things}), random)"

    of_examples = ordering.shuffles and ordering.shuffle_stage == "examples"
    body = ['"""The batches of an epoch, as lists of indices into the dataset."""']
    if ordering.shuffles:
        body.append("random = np.random.default_rng([SEED, epoch])")
    body.append(f"order = {shuffled('dataset') if of_examples else f'list(range({count}))'}")
    if ordering.drop_last and of_examples:
        body.append(f"order = order[: {count}]")
    if groups and of_examples:
        body += [
            "# Sorting by length only within pools keeps the epochs different.",
            f"pool = {BATCHES_PER_POOL} * BATCH_SIZE",
            "for i in range(0, len(order), pool):",
            "    order[i : i + pool] = sorted(order[i : i + pool], key=lengths.__getitem__)",
        ]
    elif groups:
        body.append("order.sort(key=lengths.__getitem__)")
    batches = "[order[i : i + BATCH_SIZE] for i in range(0, len(order), BATCH_SIZE)]"
    if ordering.shuffles and (groups or not of_examples):
        body.append(f"batches = {batches}")
        batches = f"[batches[i] for i in {shuffled('batches')}]"
    code = []
    if ordering.shuffle and is_large:
        code.append(_PILES)
    elif ordering.shuffles and not ordering.shuffle:
        code.append(_BUFFER)
    code.append("def plan(epoch):" if ordering.shuffles else "def plan():")
    code += [f"    {line}" for line in [*body, f"return {batches}"]]
    if ordering.shuffles:
        whole = "len(dataset)" if ordering.drop_last else "(len(dataset) + BATCH_SIZE - 1)"
        code.append(_EPOCHS.format(count=f"{whole} // BATCH_SIZE"))
    return code

"""The steps that a file of chats adds to a script: its template, and its labels."""

import json

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.chat.layout import Flaw, simplified
from batchlens.core.chat.markers import learn_markers
from batchlens.core.chat.template import with_reasoning_aliases
from batchlens.core.runtime.progress import report_progress
from batchlens.core.text.chat_rendering import RenderedChats
from batchlens.core.text.chat_tokens import ChatTokens
from batchlens.core.text.feed import TextFeed
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal

_READ = [
    'lines = DATA.read_text(encoding="utf-8-sig").split("\\n")',
    "records = [json.loads(line) for line in lines if line.strip()]",
]
_JINJA = '''
class Generation(Extension):
    """Lets a template have generation blocks, which change nothing in its text."""

    tags = {"generation"}

    def parse(self, parser):
        next(parser.stream)
        return Scope(parser.parse_statements(["name:endgeneration"], drop_needle=True))
def raise_exception(message):
    raise ValueError(message)
def tojson(value, ensure_ascii=False, **options):
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)
# As transformers sets it up for apply_chat_template.
jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
jinja.add_extension(Generation)
jinja.add_extension("jinja2.ext.loopcontrols")
jinja.filters["tojson"] = tojson
jinja.globals.update(raise_exception=raise_exception, strftime_now=time.strftime)
jinja.globals.update(tools=None, documents=None, add_generation_prompt=False)'''
_ANSWERS = '''
def answers(row):
    """Where each answer starts, after its header, and where it stops, after its end."""
    start = None
    for step in range(len(row)):
        if start is None and row[max(step - len(HEADER), 0) : step] == HEADER:
            start = step
        if start is not None and row[step] in ANSWER_ENDS:
            yield start, step + 1
            start = None
'''


def write_chats(draft: Draft, feed: TextFeed, tokens: ChatTokens) -> None:
    """The steps up to `texts`, with one text for each chat."""
    rendered = tokens.rendered
    template, records = rendered.template, _records(rendered)
    keys = [*dict.fromkeys(key for record in records for key in record)]
    taken = (
        f"[{{key: record[key] for key in {literal(keys)} if key in record}} for record in records]"
    )
    head = [f"records = records[:{len(records)}]"] if feed.recipe.read_options.first_rows else []
    if not draft.attempt([*_READ, *head, f"chats = {taken}"], lambda n: n["chats"] == records):
        lines = "".join(f"{json.dumps(record)}\n" for record in records)
        draft.use_cleaned("chats.jsonl", lines.encode())
        draft.write(*_READ, "chats = records")
    if (good := rendered.chats.labels) is not None:
        draft.write("# Whether each answer is a good one.")
        draft.state(good=good)
    sources = {"template": template.source, "tool_template": template.source_for_tools}
    draft.write(_JINJA, f"jinja.globals.update({literal(dict(template.tokens))})")
    for name, source in sources.items():
        if source is not None:
            draft.write(
                f"{name.upper()} = {draft.attach(f'{name}.jinja', source.encode())}",
                f'{name} = jinja.from_string({name.upper()}.read_text(encoding="utf-8"))',
            )
    used = '(tool_template if "tools" in chat else template)'
    used = used if template.source_for_tools else "template"
    draft.write(f"texts = [{used}.render(chat) for chat in chats]")


def write_answers(draft: Draft, feed: TextFeed, tokens: ChatTokens) -> None:
    """The steps from `rows` to `trained`, which says of each token whether it gets a label."""
    train_on = feed.recipe.chatting.train_on
    if train_on == "all":
        draft.write("trained = [[True] * len(row) for row in rows]")
        return
    source, chosen = tokens.source, tokens.chosen_answers(train_on)
    chats = tokens.answer_chats[chosen]
    places = np.column_stack([tokens.answer_starts, tokens.answer_stops])[chosen]
    spans: Ints = np.column_stack([chats, places - source.offsets[chats][:, None]])
    # The script's own `rows` are these, without the time that its tokenizer takes.
    draft.names["rows"] = [row.tolist() for row in np.split(source.codes, source.offsets[1:-1])]
    draft.derive(_answer_rule(feed, tokens), spans=spans)
    draft.write(
        "trained = [[False] * len(row) for row in rows]",
        "for index, start, stop in spans:",
        "    trained[index][start:stop] = [True] * (stop - start)",
    )


def _answer_rule(feed: TextFeed, tokens: ChatTokens) -> Code:
    markers = learn_markers(tokens.rendered.template)
    comment = "# The row, the start and the stop of each answer that is trained."
    if feed.subwords is None or not markers.headers["assistant"]:
        return [comment]
    header = feed.encode(markers.headers["assistant"][-1])[1]
    ends = sorted({token for end in markers.answer_ends for token in feed.encode(end)[1][-1:]})
    is_last_only = feed.recipe.chatting.train_on == "last-answer" or tokens.rendered.chats.are_pairs
    some = "list(answers(row))[-1:]" if is_last_only else "answers(row)"
    return [
        f"HEADER, ANSWER_ENDS = {header}, {ends}",
        _ANSWERS,
        comment,
        f"spans = [(index, *span) for index, row in enumerate(rows) for span in {some}]",
    ]


def _records(rendered: RenderedChats) -> list[dict[str, object]]:
    """The variables with which each chat is rendered."""
    records: list[dict[str, object]] = []
    simpler = rendered.with_flaw(Flaw.SIMPLIFIED)
    for index in range(len(rendered.chats)):
        report_progress("Writing the script", index / len(rendered.chats))
        chat = rendered.chats.chat(index)
        chat = simplified(chat) if simpler[index] else chat
        records.append(
            {**chat.variables, "messages": [*map(with_reasoning_aliases, chat.messages)]}
        )
    return records

from batchlens.core.recipe import Recipe
from batchlens.state.history import History


def test_quick_steps_of_one_number_are_one_change():
    history = History(Recipe())
    for size, now in ((33, 1.0), (34, 1.2), (35, 5.0)):
        history.push(history.current.changed(batch_size=size), now)
    sizes = []
    while history.undo():
        sizes.append(history.current.ordering.batch_size)
    assert (sizes, history.is_unsaved) == ([34, 32], False)


def test_a_change_after_undo_ends_redo():
    history = History(Recipe())
    history.push(Recipe().changed(shuffle=True))
    history.undo()
    assert history.can_redo
    history.push(Recipe().changed(lowercase=True))
    assert (history.can_redo, history.is_unsaved) == (False, True)

import sys

from batchlens.core.batch.colours import token_colours


def test_the_command_opens_a_corpus_in_a_real_window(screen, tmp_path):
    (tmp_path / "birds.txt").write_text("owls hunt\n")
    screen.expect_window(
        [sys.executable, "-m", "batchlens", "birds.txt"], "birds", token_colours(5)
    )

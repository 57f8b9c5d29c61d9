"""How the Windows view shares its width between the plot, the stack and the table of values."""

import pytest


@pytest.fixture
def steps(tmp_path):
    path = tmp_path / "steps.csv"
    path.write_text("step,load\n" + "".join(f"{n},{n % 17}.5\n" for n in range(400)))
    return path


def test_a_plain_file_gives_the_plot_the_whole_width(driver, steps):
    view = driver.open(steps, "windows")
    assert not view.table.isVisible()
    assert view.plot.width() > 0.95 * view.width()
    driver.click(view.values_button)
    assert view.table.isVisible()
    assert view.plot.width() < 0.8 * view.width()


def test_a_scaler_opens_the_values_until_they_are_closed(driver, steps):
    view = driver.open(steps, "windows", scale="standard")
    assert view.table.isVisible()
    driver.click(view.values_button)
    driver.document.change(scale="minmax")
    driver.settle()
    assert not view.table.isVisible()


@pytest.mark.parametrize(("window", "is_shared"), [(96, True), (4, False)])
def test_the_stack_leaves_the_axis_only_to_show_numbers(driver, steps, window, is_shared):
    view = driver.open(steps, "windows", window=window)
    assert (view.stack.viewport.right == view.plot.viewport.right) == is_shared
    driver.click(view.bar.zoom)
    assert view.stack.viewport.right == view.plot.viewport.right

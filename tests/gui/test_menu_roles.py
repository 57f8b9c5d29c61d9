from PySide6.QtGui import QAction

Role = QAction.MenuRole


def test_macos_moves_only_quit_and_about_into_the_application_menu(driver):
    """For an entry of a top menu that has no role set, Qt guesses one from its text."""
    menus = [title.menu() for title in driver.window.menuBar().actions()]
    entries = [one for menu in menus for one in menu.actions() if one.text() and not one.menu()]
    roles = {entry.text(): entry.menuRole() for entry in entries}
    assert roles["&Settings Panel"] is Role.NoRole
    moved = {text: role for text, role in roles.items() if role is not Role.NoRole}
    assert moved == {"&Quit": Role.QuitRole, "&About Batchlens": Role.AboutRole}

"""Light, dark and presentation looks. Widgets that paint themselves ask `theme()` as they paint."""

from dataclasses import asdict, dataclass, replace
from string import Template

from PySide6.QtCore import QDir, Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from batchlens_resources import ICONS

LINE_ICONS = ICONS / "lucide"
_PRESENTATION_POINTS = 14


@dataclass(frozen=True)
class Theme:
    is_dark: bool
    window: str
    canvas: str
    text: str
    muted: str
    line: str
    accent: str
    padding: str
    error: str
    warning: str
    good: str
    # Behind what is chosen or pressed.
    chosen: str
    # For what is disabled.
    faint: str = "#8b91a1"


_LIGHT = Theme(
    is_dark=False,
    window="#f2f3f6",
    canvas="#ffffff",
    text="#1b2030",
    muted="#5c6478",
    line="#cfd3dd",
    accent="#2457d6",
    padding="#e9ebf0",
    error="#c4232f",
    warning="#a35a00",
    good="#17743f",
    chosen="#dde6fc",
)
_DARK = Theme(
    is_dark=True,
    window="#23262e",
    canvas="#181a20",
    text="#e8eaf0",
    muted="#a0a7b8",
    line="#424756",
    accent="#7aa5ff",
    padding="#2a2d37",
    error="#ff7b84",
    warning="#f2b24e",
    good="#62d195",
    chosen="#2c3c63",
)

_current = _LIGHT
_system_font: QFont | None = None


def theme() -> Theme:
    return _current


def apply_theme(choice: str | None = None, presenting: bool = False) -> None:
    """`choice` is "light" or "dark"; anything else follows the system."""
    global _current, _system_font
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    _current = {"light": _LIGHT, "dark": _DARK}.get(
        choice or "", _DARK if system_is_dark else _LIGHT
    )
    if _system_font is None:
        QApplication.setStyle("Fusion")
        # Without it, a style sheet stops fonts and colours from passing to child widgets.
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseStyleSheetPropagationInWidgetStyles)
        QDir.addSearchPath("lucide", str(LINE_ICONS))
        _system_font = QApplication.font()
        _system_font.setPointSizeF(max(_system_font.pointSizeF(), 9.5))
    font = QFont(_system_font)
    if presenting:
        ink, paper = ("#ffffff", "#000000") if _current.is_dark else ("#000000", "#ffffff")
        muted = "#d5d9e3" if _current.is_dark else "#2f3545"
        _current = replace(
            _current, window=paper, canvas=paper, text=ink, muted=muted, line="#808696"
        )
        font.setPointSizeF(max(_PRESENTATION_POINTS, font.pointSizeF()))
    QApplication.setFont(font)
    QApplication.setPalette(_palette(_current))
    application, sheet = QApplication.instance(), _style_sheet(_current)
    if isinstance(application, QApplication) and application.styleSheet() != sheet:
        application.setStyleSheet(sheet)


def _style_sheet(look: Theme) -> str:
    # A black field on a black window would not look like a field.
    field = look.padding if look.is_dark and look.canvas == look.window else look.canvas
    rules = Template((ICONS.parent / "flat.qss").read_text(encoding="utf-8"))
    return rules.substitute(asdict(look), field=field, button=_button_colour(look).name())


def _button_colour(look: Theme) -> QColor:
    return QColor(look.padding).lighter(125) if look.is_dark else QColor(look.canvas)


def _palette(look: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(_button_colour(look), QColor(look.window))
    colours = {
        look.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        look.muted: (role.PlaceholderText,),
        look.accent: (role.Highlight, role.Link, role.Accent),
        look.line: (role.Mid,),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Base, role.HighlightedText, role.ToolTipBase):
        palette.setColor(each, QColor(look.canvas))
    palette.setColor(role.AlternateBase, QColor(look.window))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(look.faint))
    return palette

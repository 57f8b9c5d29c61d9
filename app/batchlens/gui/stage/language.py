"""The language of the stage's own words. A lesson's words are in its file."""

from PySide6.QtCore import QCoreApplication, QTranslator

from batchlens_resources import TRANSLATIONS


def use_language(language: str) -> None:
    application = QCoreApplication.instance()
    assert application is not None
    translator = application.findChild(QTranslator) or QTranslator(application)
    application.removeTranslator(translator)
    if translator.load(f"stage_{language}", str(TRANSLATIONS)):
        application.installTranslator(translator)

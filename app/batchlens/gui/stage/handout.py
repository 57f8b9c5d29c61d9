"""Slides as files: one picture, a PDF, or a folder of pictures."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSize, QSizeF
from PySide6.QtGui import QPageSize, QPainter, QPdfWriter

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.gui.handout_process import slide_file
from batchlens.gui.pictures import save_painting
from batchlens.gui.stage.slide import Slide
from batchlens.readers.stored.saving import saving


def is_for_whole_lesson(path: Path) -> bool:
    """A name without a suffix is a folder."""
    return path.suffix.lower() in (".pdf", "") or path.is_dir()


def save_slides(slides: Sequence[Slide], path: Path, size: QSize) -> None:
    if path.suffix.lower() == ".pdf" and not path.is_dir():
        _save_pdf(slides, path, size)
    elif is_for_whole_lesson(path):
        try:
            path.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
        for slide in slides:
            report_progress("Saving the slides", slide.index / len(slides))
            save_slides([slide], slide_file(path, slide.lesson, slide.index), size)
    else:
        page = QRectF(0, 0, size.width(), size.height())
        save_painting(lambda painter: slides[0].paint(painter, page), size, path)


def _save_pdf(slides: Sequence[Slide], path: Path, size: QSize) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(slides[0].lesson.title)
    writer.setResolution(96)
    paper = QSizeF(960, 960 * size.height() / size.width())
    writer.setPageSize(QPageSize(paper, QPageSize.Unit.Point))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        for slide in slides:
            if slide is not slides[0]:
                writer.newPage()
            slide.paint(painter, QRectF(0, 0, writer.width(), writer.height()))
    with saving(path) as file:
        file.write(bytes(buffer.data().data()))

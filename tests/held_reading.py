import threading

from batchlens.core.runtime.progress import report_progress
from batchlens.readers import opening


def hold_reading(monkeypatch):
    """Whole files are read only once the event is set; their first rows are read at once."""
    allowed, read = threading.Event(), opening._read

    def wait_then_read(path, read_options):
        while read_options.first_rows is None and not allowed.wait(0.005):
            report_progress("Reading", 0.5)
        return read(path, read_options)

    monkeypatch.setattr(opening, "_read", wait_then_read)
    return allowed

import threading

from batchlens.core.runtime.progress import report_progress
from batchlens.readers import source


def hold_reading(monkeypatch):
    """Whole files are read only once the event is set; their first rows are read at once."""
    allowed, read = threading.Event(), source.read_source

    def wait_then_read(path, read_options, has_model):
        while read_options.first_rows is None and not allowed.wait(0.005):
            report_progress("Reading", 0.5)
        return read(path, read_options, has_model)

    monkeypatch.setattr(source, "read_source", wait_then_read)
    return allowed

import subprocess
import sys

RACE = """
import os, sys, threading
from PySide6 import QtWidgets
from batchlens.gui.runtime import start_application

start_application()
sys.setswitchinterval(1e-5)
names = "QTableView QComboBox QSplitter QGraphicsView QTextBrowser QTreeView QWizard QDial".split()
names += "QLineEdit QSpinBox QTabBar QListWidget QSlider QMenu QMdiArea QCalendarWidget".split()
importing = threading.Thread(target=lambda: [getattr(QtWidgets, name) for name in names])
importing.start()
widgets = [getattr(QtWidgets, name)() for name in names]
importing.join()
print(len(widgets), flush=True)
os._exit(0)
"""


def test_qt_classes_can_be_imported_while_the_gui_thread_first_uses_them():
    done = subprocess.run([sys.executable, "-c", RACE], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "16\n")

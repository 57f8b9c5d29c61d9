import sys

from batchlens.cli import main

sys.exit(main())

"""``python -m simgen`` is the ``simgen`` command."""

import sys

from simgen.cli import main

sys.exit(main())

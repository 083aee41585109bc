import sys

from vbhmm.cli import main

sys.exit(main())

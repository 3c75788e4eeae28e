import sys

from batchshade.cli import main

sys.exit(main())

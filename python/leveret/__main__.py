"""`python -m leveret`."""

import sys

from leveret._cli import main

if __name__ == "__main__":
    sys.exit(main())

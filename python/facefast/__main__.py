"""`python -m facefast`."""

import sys

from facefast.cli import main

if __name__ == "__main__":
    sys.exit(main())

"""Train ACE and export people's vectors: `python 01_ace.py --config ace_config.json`. The same as `ace train`."""

import sys

from ace.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

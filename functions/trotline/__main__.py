import sys

from trotline.cli.main import main

sys.exit(main())

import sys

from painwatch_ops.cli import main

sys.exit(main())

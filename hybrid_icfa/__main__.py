import sys

from hybrid_icfa.cli import main

sys.exit(main())

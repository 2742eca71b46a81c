import sys

from hise_ros.cli import main

sys.exit(main())

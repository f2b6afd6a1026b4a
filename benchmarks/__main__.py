"""Every speed figure, peers included: `make speed`. Run it on an idle machine."""

import os
import subprocess
import sys

from pillion.worker_process import KEEP_MEMORY

for name in ("speed", "intake", "slides", "console", "step", "worker"):
    # The last two stand in for the worker and the trainer, so they get those processes' settings.
    own = KEEP_MEMORY if name in ("step", "worker") else {}
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True, env=os.environ | own)

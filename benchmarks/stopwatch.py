"""Run a command, and print its seconds and the peak memory of its largest process, in bytes.

A process inherits the peak of its parent, so this small one stands between the two.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(time.perf_counter() - start, peak if sys.platform == "darwin" else 1024 * peak)
    sys.exit(code)

#!/bin/sh
# The SDK starts this in place of the CLI, since it can neither choose a process group nor unset
# a variable. It becomes the CLI, in the group that ends when tallyrun does.
exec "$TALLYRUN_LAUNCH_PYTHON" -I -S -c '
import _signal, os, sys
_, cli, group, unset = (
    os.environ.pop("TALLYRUN_LAUNCH_" + name) for name in ("PYTHON", "CLI", "GROUP", "UNSET")
)
os.setpgid(0, int(group))
if sys.platform == "linux":  # on a busy machine, the CLI can send a request before its group ends
    import ctypes
    ctypes.CDLL(None).prctl(1, _signal.SIGKILL)  # PR_SET_PDEATHSIG
for name in unset.split("="):
    os.environ.pop(name, None)
for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):  # by Python, and exec would pass that on
    _signal.signal(ignored, _signal.SIG_DFL)
os.execv(cli, [cli, *sys.argv[1:]])
' "$@"

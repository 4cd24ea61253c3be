import os
import pkgutil
import platform
import sys
from importlib import import_module

import bench

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or [it.name for it in pkgutil.iter_modules(bench.__path__)]:
    module = None if name.startswith("_") else import_module(f"bench.{name}")
    if hasattr(module, "main"):
        print(f"\n## {name} (load {os.getloadavg()[0]:.1f})\n", flush=True)
        module.main()

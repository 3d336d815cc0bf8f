"""Points Python at Lockstep's scratch copy of a project.

An editable install names the checkout by its absolute path, in sys.path or in
an import hook. Python runs this file after it has read those, at start-up.
"""

import os
import sys


def _relocate(path: str) -> str:
    original = os.environ["SCRATCH_ORIGINAL"]
    if not (path + os.sep).startswith(original + os.sep):
        return path
    return os.environ["SCRATCH_COPY"] + path[len(original) :]


def _main() -> None:
    sys.path[:] = [_relocate(entry) for entry in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            for package in mapping:
                mapping[package] = _relocate(mapping[package])


if "SCRATCH_ORIGINAL" in os.environ:
    _main()

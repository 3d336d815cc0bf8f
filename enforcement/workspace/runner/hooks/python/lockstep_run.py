"""What the hooks of the Python runners share: the run's settings and the log of events."""

import json
import os
import tempfile

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
MAX_MESSAGE_LENGTH = 32000
# Set while tests run. A test may hand its whole sys.path, and so these hooks, to a runner that it starts.
BUSY = "LOCKSTEP_TESTS_RUNNING"

with open(os.path.join(FOLDER, "settings.json"), encoding="utf-8") as settings_file:
    SETTINGS = json.load(settings_file)


def is_busy():
    return os.environ.get(BUSY) == FOLDER or "PYTEST_CURRENT_TEST" in os.environ


def relative(path):
    try:
        return os.path.relpath(os.path.realpath(str(path)), SETTINGS["top"]).replace(os.sep, "/")
    except ValueError:  # on another drive
        return str(path)


def withdraw():
    """Take the run out of the environment, so that a runner which a test starts is left alone."""
    for addition in SETTINGS["added"]:
        name, entry, separator = addition["variable"], addition["entry"], addition["separator"]
        value = os.environ.get(name)
        if value == entry:
            del os.environ[name]
        elif value:
            os.environ[name] = value.replace(entry + separator, "").replace(separator + entry, "")
    os.environ[BUSY] = FOLDER


class Log:
    """The log of one invocation of a runner. It never raises: the reader sees that it is cut off."""

    def __init__(self, runner):
        names = [addition["variable"] for addition in SETTINGS["added"]]
        self.environment = {name: os.environ[name] for name in names if name in os.environ}
        # Tests may replace these.
        self.write_bytes = os.write
        self.encode = json.JSONEncoder().encode
        withdraw()
        try:
            self.fd, _ = tempfile.mkstemp(".jsonl", runner + "-", os.path.join(FOLDER, "logs"))
        except OSError:
            self.fd = -1
        self.write("begin", runner=runner)

    def write(self, kind, message="", **fields):
        if len(message) > MAX_MESSAGE_LENGTH:
            message = message[: MAX_MESSAGE_LENGTH // 2] + "\n" + message[-MAX_MESSAGE_LENGTH // 2 :]
        try:
            self.write_bytes(self.fd, (self.encode(dict(fields, kind=kind, message=message)) + "\n").encode())
        except OSError:
            pass

    def not_built(self, path, message):
        self.write("finish", message, key=path, id=path, suite=path, path=path, status="not built")

    def end(self):
        self.write("end")
        os.environ.update(self.environment)
        os.environ.pop(BUSY, None)

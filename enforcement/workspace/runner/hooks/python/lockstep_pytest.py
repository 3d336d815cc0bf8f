"""A pytest plugin that logs each result. pytest finds it through the entry point beside it."""

import os

import pytest

import lockstep_run as run

SELECTING = run.SETTINGS["selecting"]
SELECTED = run.SETTINGS["selected"]
# pytest's exit statuses.
TESTS_FAILED, INTERRUPTED, NO_TESTS = 1, 2, 5


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    # The JUnit report is only for a pytest that does not load this plugin.
    args[:] = [arg for arg in args if not (arg.startswith("--junitxml=") and os.path.basename(run.FOLDER) in arg)]
    log = None
    if not run.is_busy():
        log = run.Log("pytest")
        early_config.add_cleanup(log.end)
        early_config.pluginmanager.register(Recorder(log), "lockstep-recorder")
    outcome = yield
    if log and outcome.excinfo:
        error = outcome.excinfo[1]
        cause = error.__cause__ or error
        log.not_built(run.relative(getattr(error, "path", "conftest.py")), "%s: %s" % (type(cause).__name__, cause))
        log.write("end")


def pytest_configure(config):
    # With xdist, the workers collect the tests and the controller logs them.
    is_worker = getattr(config, "workerinput", {}).get("lockstep")
    if is_worker:
        run.withdraw()
    if is_worker or config.pluginmanager.has_plugin("lockstep-recorder"):
        config.pluginmanager.register(Collector(config), "lockstep-collector")
    # The header lists the plugins that were installed, and this one was not.
    installed = getattr(config.pluginmanager, "_plugin_distinfo", [])
    installed[:] = [entry for entry in installed if getattr(entry[0], "__name__", "") != __name__]


def is_wholly_selected(path):
    """Report whether a file, or a folder above it that could not be collected, is selected whole."""
    while path and not SELECTED.get(path, {}).get("all"):
        path = path.rpartition("/")[0]
    return bool(path)


def describe_node(node):
    path = run.relative(getattr(node, "path", None) or node.fspath)
    inside = node.nodeid.partition("::")[2]
    return {
        "id": path + "::" + inside if inside else path,
        "suite": path,
        "path": path,
        "name": getattr(node, "originalname", None) or node.name.partition("[")[0],
        "case": hasattr(node, "callspec"),
    }


def describe_failure(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return "%s:%s:\n%s" % (crash.path, crash.lineno, crash.message)
    lines = report.longreprtext.splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return "\n".join(marked or lines)


class Collector:
    """Selects tests, and labels their reports, in the process that runs them."""

    def __init__(self, config):
        self.stops_at_errors = not config.option.continue_on_collection_errors and not config.option.maxfail
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0

    def ignores(self, path):
        name = os.path.basename(str(path))
        if SELECTING and name.endswith(".py") and name != "__init__.py":
            path = run.relative(path)
            if path not in SELECTED and not is_wholly_selected(path):
                return True
        return None  # the project's own rules decide

    if int(pytest.__version__.split(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path):
            return self.ignores(collection_path)

    else:

        def pytest_ignore_collect(self, path):
            return self.ignores(path)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        if not SELECTING:
            return
        tests = [describe_node(item) for item in items]
        collected = {test["id"] for test in tests}
        ids, names = set(), set()
        for path, wanted in SELECTED.items():
            ids.update(test["id"] for test in wanted["tests"])
            names.update((path, name) for name in wanted["names"])
            # A case whose parameters have changed is found by its function.
            names.update((path, test["name"]) for test in wanted["tests"] if test["id"] not in collected)
        kept, left_out = [], []
        for item, test in zip(items, tests):
            path = test["path"]
            is_named = any((path, name) in names for name in [test["name"]] + test["id"].split("::")[1:-1])
            is_wanted = is_named or test["id"] in ids or is_wholly_selected(path)
            (kept if is_wanted else left_out).append(item)
        items[:] = kept
        config.hook.pytest_deselected(items=left_out)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        report = (yield).get_result()
        if report.failed:
            report.lockstep_test = describe_node(collector)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item):
        (yield).get_result().lockstep_test = describe_node(item)


class Recorder:
    """Logs the reports, in the process that the command started."""

    def __init__(self, log):
        self.log = log
        self.failed = set()
        self.running = {}
        self.has_collection_error = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):
        node.workerinput["lockstep"] = True

    def pytest_collectreport(self, report):
        if report.failed:
            self.has_collection_error = True
            path = getattr(report, "lockstep_test", {}).get("path", report.nodeid)
            if not SELECTING or any(path in (".", wanted) or wanted.startswith(path + "/") for wanted in SELECTED):
                self.log.not_built(path, describe_failure(report))

    def pytest_runtest_logreport(self, report):
        key = report.nodeid
        # The report of a worker that crashed is made elsewhere, and has no label.
        test = getattr(report, "lockstep_test", None) or self.running.get(key) or {"id": key}
        self.running[key] = test
        if key in self.failed:
            return
        if report.failed:
            self.failed.add(key)
            self.log.write("finish", describe_failure(report), key=key, status="failed", **test)
        elif report.skipped or hasattr(report, "wasxfail"):
            self.log.write("finish", key=key, status="skipped", **test)
        elif report.when == "setup" or hasattr(report, "context"):  # a subtest's report has a context
            self.log.write("start", key=key, **test)
        elif report.when == "call" and report.passed:
            self.log.write("finish", key=key, status="passed", **test)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        collector = session.config.pluginmanager.get_plugin("lockstep-collector")
        if self.has_collection_error:
            uses_workers = session.config.pluginmanager.has_plugin("dsession")
            if collector.stops_at_errors and not uses_workers and session.exitstatus == TESTS_FAILED:
                session.exitstatus = INTERRUPTED
        elif SELECTING and not self.failed and session.exitstatus in (TESTS_FAILED, NO_TESTS):
            # Too few tests, or too little coverage, is the selection's doing.
            session.exitstatus = 0

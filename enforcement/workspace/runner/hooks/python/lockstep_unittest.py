"""Runs "python -m unittest" with each result logged."""

import runpy
import sys
import traceback
import unittest

import lockstep_run as run


def describe(test):
    module = sys.modules.get(type(test).__module__)
    path = run.relative(getattr(module, "__file__", None) or ".")
    name = getattr(test, "_testMethodName", "")
    if not name or type(test).__module__ in ("doctest", "unittest.case"):
        # A fixture of a class or module, a doc test, or a plain function.
        return {"id": test.id()}
    return {"id": "::".join([path, type(test).__name__, name]), "suite": path, "path": path, "name": name}


def describe_error(error):
    frames = [frame for frame in traceback.extract_tb(error[2]) if frame[0].startswith(run.SETTINGS["top"])]
    place = "%s:%s:\n" % (frames[-1][0], frames[-1][1]) if frames else ""
    return place + "".join(traceback.format_exception_only(error[0], error[1]))


def is_selected(test):
    described = describe(test)
    if is_load_error(test) or "path" not in described:
        return True
    wanted = run.SETTINGS["selected"].get(described["path"])
    if not wanted:
        return False
    is_named = described["name"] in wanted["names"] or type(test).__name__ in wanted["names"]
    return wanted["all"] or is_named or any(known["id"] == described["id"] for known in wanted["tests"])


def is_load_error(test):
    return type(test).__name__ == "_FailedTest"


def selected(suite):
    if not isinstance(suite, unittest.TestSuite):
        return [suite] if is_selected(suite) else []
    return [test for child in suite for test in selected(child)]


def logging_result(base, log):
    class Result(base):
        def record(self, kind, test, status="", error=None):
            message = describe_error(error) if error else ""
            if is_load_error(test) and error:
                log.not_built(run.relative(test._testMethodName.replace(".", "/") + ".py"), message.strip().splitlines()[-1])
            elif not is_load_error(test):
                log.write(kind, message, key=test.id(), status=status, **describe(test))

        def startTest(self, test):
            self.failfast = False
            super().startTest(test)
            self.record("start", test)

        def addSuccess(self, test):
            super().addSuccess(test)
            self.record("finish", test, "passed")

        def addFailure(self, test, err):
            super().addFailure(test, err)
            self.record("finish", test, "failed", err)

        def addError(self, test, err):
            super().addError(test, err)
            self.record("finish", test, "failed", err)

        def addSubTest(self, test, subtest, err):
            super().addSubTest(test, subtest, err)
            if err:
                self.failed_parent = test
                self.record("finish", test, "failed", err)

        def addSkip(self, test, reason):
            super().addSkip(test, reason)
            parent = getattr(test, "test_case", test)  # of a subtest
            if parent is not getattr(self, "failed_parent", None):
                self.record("finish", parent, "skipped")

        def addExpectedFailure(self, test, err):
            super().addExpectedFailure(test, err)
            self.record("finish", test, "skipped")

        def addUnexpectedSuccess(self, test):
            super().addUnexpectedSuccess(test)
            self.record("finish", test, "failed")

    return Result


def main():
    run_suite = unittest.TextTestRunner.run

    def run_logged(runner, suite):
        unittest.TextTestRunner.run = run_suite  # a runner that a test makes is left alone
        runner.resultclass = logging_result(runner.resultclass, log)
        if run.SETTINGS["selecting"]:
            suite = unittest.TestSuite(selected(suite))
        result = run_suite(runner, suite)
        log.end()
        if run.SETTINGS["selecting"] and result.wasSuccessful():
            sys.exit(0)  # even if no test was left to run
        return result

    if not run.is_busy():
        log = run.Log("unittest")
        unittest.TextTestRunner.run = run_logged
    runpy.run_module("unittest", run_name="__main__", alter_sys=True)


main()

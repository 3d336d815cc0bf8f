package testresults_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

func TestFingerprintIgnoresWhatDiffersBetweenRuns(t *testing.T) {
	for _, pair := range [][2]string{
		{"a_test.go:7: got 3, want 4", "a_test.go:19: got 3, want 4"},
		{"nil map at 0xc000012345", "nil map at 0xc0000a8f00"},
		{"bad &{0x3f2a1b8c4010}", "bad &{0x1c9e55d0a2c0}"},
		{"<Cart object at 0x7f3a2c1b9d50>", "<Cart object at 0x7f11aa0b9e10>"},
		{"open /tmp/TestA123/001/a.txt: no such file", "open /tmp/run/home/TestA98/001/a.txt: no such file"},
		{"in '/tmp/pytest-of-a/pytest-3/test_a0'", "in '/var/folders/x1/y2/T/pytest-of-a/pytest-4/test_a0'"},
		{"dial tcp 127.0.0.1:43121: refused", "dial tcp 127.0.0.1:39007: refused"},
		{"gave up after 1.02s", "gave up after 998ms"},
		{"panic: boom\n\ngoroutine 7 [running]:\nf(0x1)", "panic: boom\n\ngoroutine 21 [running]:\nf(0x2)"},
		{"thread 'a' (101) panicked at src/lib.rs:3:5:\nno", "thread 'a' (977) panicked at src/lib.rs:8:9:\nno"},
		{"Error: no\n    at f (a.js:1:2)", "Error: no\n    at async f (a.js:9:2)\n    at g (a.js:3:1)"},
		{"2026/01/02 10:00:01 lost", "2026/01/03 11:12:13 lost"},
	} {
		if testresults.Fingerprint(pair[0]) != testresults.Fingerprint(pair[1]) {
			t.Errorf("%q and %q differ", pair[0], pair[1])
		}
	}
}

func TestFingerprintKeepsValuesAndErrors(t *testing.T) {
	for _, pair := range [][2]string{
		{"a_test.go:7: got 3, want 4", "a_test.go:7: got 5, want 4"},
		{"got 2s, want 3s", "got 1s, want 3s"},
		{"got 0x1f, want 0x20", "got 0x1e, want 0x20"},
		{"got 2026-01-02T10:00:00Z", "got 2026-01-02T11:00:00Z"},
		{"open /tmp/x/a.txt: no such file", "open /tmp/x/b.txt: no such file"},
		{"open /tmp/x/a.txt: no such file", "open /tmp/x/a.txt: permission denied"},
		{"dial 127.0.0.1:4312: refused", "dial 127.0.0.1:4312: reset"},
		{"table:\n| a | 1 |", "table:\n| a | 2 |"},
		{"got line 3", "got line 4"},
	} {
		if testresults.Fingerprint(pair[0]) == testresults.Fingerprint(pair[1]) {
			t.Errorf("%q and %q are equal", pair[0], pair[1])
		}
	}
}

func TestMissingName(t *testing.T) {
	for message, want := range map[string]bool{
		"ImportError: cannot import name 'f' from 'a'":                          true,
		"a.py:3:\nAttributeError: module 'a' has no attribute 'f'":              true,
		"TypeError: f() got an unexpected keyword argument 'x'":                 true,
		"TypeError: f() takes 1 positional argument but 2 were given":           true,
		"TypeError: (0 , _a.f) is not a function\n    at a.js:1:1":              true,
		"TypeError: Cart is not a constructor":                                  true,
		"ReferenceError: f is not defined":                                      true,
		"SyntaxError: The module './a.js' does not provide an export named 'f'": true,
		"Cannot find module './a'":                                              true,
		"a_test.go:5:30: undefined: f":                                          true,
		"error[E0425]: cannot find function `f` in this scope":                  true,
		"": false,
		"AttributeError: 'NoneType' object has no attribute 'x'":       false,
		"AssertionError: assert 'ImportError' == 'ok'":                 false,
		"Failed: DID NOT RAISE <class 'ImportError'>":                  false,
		"TypeError: Cannot read properties of undefined (reading 'x')": false,
		"a_test.go:9: got \"x is not defined\", want nil":              false,
		"a_test.go:9: got error \"1:2: undefined: x\", want nil":       false,
		"a_test.go:9: the script raised NameError":                     false,
	} {
		if testresults.IsMissingName(message) != want {
			t.Errorf("MissingName(%q) is not %v", message, want)
		}
	}
}

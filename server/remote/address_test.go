package remote

import (
	"strings"
	"testing"
)

func TestATokenGoesUnencryptedOnlyToLoopbackOrToAServerThatAPersonAllowed(t *testing.T) {
	t.Setenv(tokenVariable, "secret")
	home := t.TempDir()
	locate := func(url string) Address {
		address, err := Locate(home, url, "")
		if err != nil {
			t.Fatal(err)
		}
		return address
	}
	allowed := locate("http://vpn.example:8700")
	allowed.PlainHTTP = true
	if err := allowed.Remember(); err != nil {
		t.Fatal(err)
	}
	// A later start without the flag must not undo it.
	if err := locate(allowed.URL).Remember(); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{allowed.URL, "https://team.example", "http://localhost:8700", "http://[::1]:8700"} {
		if token, _, err := locate(url).token(); token != "secret" {
			t.Errorf("%s: got %q, %v", url, token, err)
		}
	}
	for _, url := range []string{"http://team.example", "http://192.0.2.1:8700", "http://vpn.example:8701"} {
		if token, _, err := locate(url).token(); token != "" || err == nil || !strings.Contains(err.Error(), "--plain-http") {
			t.Errorf("%s: got %q, %v", url, token, err)
		}
	}
}

package console

import "testing"

func TestAPathBreaksAfterItsFoldersAndStaysText(t *testing.T) {
	const want = `C:\<wbr>work/<wbr>&lt;b&gt;x&lt;/<wbr>b&gt;`
	if got := breakablePath(`C:\work/<b>x</b>`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

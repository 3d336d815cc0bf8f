package changes

import "testing"

func TestTheFrozenSampleOfAnUnfinishedSessionOpens(t *testing.T) {
	got, found := Store{Folder: "testdata/session-1"}.Unfinished()
	if want := (Unfinished{Base: "t1", Baseline: "t2", Tree: "t3"}); !found || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

package dmn_test

import (
	"math/rand/v2"
	"testing"

	"github.com/beevik/etree"
)

// Bytes changed at random seldom get past the XML parser, so this test damages the TCK's models as
// trees: it drops, empties, renames and moves their elements.
func TestDamagedModelsNeverCrash(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, file := range tckFiles(t, "*.dmn") {
		data := readFile(t, file)
		for round := 0; round < 4 && len(data) < 20_000; round++ {
			document := etree.NewDocument()
			if err := document.ReadFromBytes(data); err != nil {
				t.Fatal(err)
			}
			elements := document.Root().FindElements(".//*")
			for range 1 + len(elements)/10 {
				damage(r, elements[r.IntN(len(elements))], elements[r.IntN(len(elements))])
			}
			damaged, _ := document.WriteToBytes()
			checkAnyFile(t, damaged)
		}
	}
}

// damage changes victim in one random way, and may copy a part of other into it.
func damage(r *rand.Rand, victim, other *etree.Element) {
	switch r.IntN(6) {
	case 0:
		if parent := victim.Parent(); parent != nil {
			parent.RemoveChild(victim)
		}
	case 1:
		victim.Attr = nil
	case 2:
		victim.Attr = append([]etree.Attr(nil), other.Attr...)
	case 3:
		victim.Tag = other.Tag
	case 4:
		victim.SetText(other.Text())
	default:
		victim.AddChild(other.Copy())
	}
}

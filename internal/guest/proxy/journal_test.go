package proxy

import (
	"fmt"
	"os"
	"testing"

	"github.com/sandbox/sandbox/network"
)

func TestFloodErasesNothingBeforeItAndHidesNothingAfter(t *testing.T) {
	r := newRig(t)
	denied := &refusal{reason: "no"}
	r.journal.add(network.Endpoint{Host: "before.test", Port: 443}, denied)
	const flood = 2000
	for i := range flood {
		r.journal.add(network.Endpoint{Host: fmt.Sprintf("flood%d.test", i), Port: 443}, denied)
		if i == flood/2 {
			r.journal.add(pkg, nil)
		}
	}
	must(t, r.journal.record(network.Endpoint{Host: "after.test", Port: 443}, denied))

	contains(t, r.logged(), "denied before.test:443 x1", "allowed pkg.test:443 x1", "denied after.test:443 x1")
	const kept = keepFirst + keepRecent + 1
	if log := r.journal.log; len(log.Entries) != kept || log.Dropped != flood+3-kept {
		t.Errorf("kept %d and dropped %d", len(log.Entries), log.Dropped)
	}
}

func TestJournalGoesOnAfterARestart(t *testing.T) {
	r := newRig(t)
	restart := func() {
		var err error
		r.journal, err = openJournal(r.journal.path)
		must(t, err)
		must(t, r.journal.record(pkg, nil))
	}
	restart()
	restart()
	equal(t, r.logged(), "allowed pkg.test:443 x2")
	text, err := os.ReadFile(r.journal.path)
	must(t, err)
	equal(t, string(text[:2]), "2\n")

	must(t, os.WriteFile(r.journal.path, text[:len(text)/2], 0o600))
	restart()
	equal(t, r.logged(), "allowed pkg.test:443 x1")
}

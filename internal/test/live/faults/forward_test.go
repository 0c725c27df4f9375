package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// browse asks the forwarded port for a page, and then interrupts p.
func (t *trial) browse(p *live.Process) (finish func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		var port struct{ Local int }
		for json.Unmarshal([]byte(p.Stdout()), &port) != nil {
			select {
			case <-p.Done():
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
		client := http.Client{Timeout: time.Minute}
		if reply, err := client.Get(fmt.Sprint("http://127.0.0.1:", port.Local)); err == nil {
			page, _ := io.ReadAll(reply.Body) // a fault may cut it short
			t.page, _ = string(page), reply.Body.Close()
		}
		p.Signal(os.Interrupt)
	}()
	return func() { <-done }
}

func (t *trial) wantBrowsed() {
	t.expect(t.page == "served\n" || t.plan.fault != &noFault, "the page is %q", t.page)
}

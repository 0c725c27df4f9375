//go:build unix

package interrupt

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

func TestAnEchoOfTheFirstSignalIsNoSecondOne(t *testing.T) {
	defer signal.Reset()
	began, exited := time.Now(), make(chan time.Duration, 100)
	ctx := Context(func(int) { exited <- time.Since(began) })
	for {
		if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		select {
		case after := <-exited:
			if code, _ := ExitCode(ctx); after < time.Second || code != 143 {
				t.Errorf("quit after %v, and the code is %d", after, code)
			}
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

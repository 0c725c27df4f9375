//go:build unix

package interrupt

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestAnEchoOfTheFirstSignalIsNoSecondOne(t *testing.T) {
	// The handler stays, since the last signal may still be on its way when the test ends.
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

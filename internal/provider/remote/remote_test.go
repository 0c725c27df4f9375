package remote

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"
)

func TestURLRules(t *testing.T) {
	const refused, exposed, private = "refused", "exposed", "private"
	for raw, want := range map[string]string{
		"https://api.test/api/":       private,
		"HTTPS://api.test":            private,
		"http://localhost:1":          private,
		"http://127.0.0.9:1":          private,
		"http://[::1]:1":              private,
		"http://api.test":             exposed,
		"http://localhost.api.test":   exposed,
		"http://127.0.0.1.api.test":   exposed,
		"http://192.0.2.1":            exposed,
		"http://localhost@api.test":   refused,
		"https://user:pass@api.test/": refused,
		"https://api.test/?":          refused,
		"https://api.test/#a":         refused,
		"ftp://api.test":              refused,
		"https://":                    refused,
		"api.test":                    refused,
		"":                            refused,
	} {
		got := refused
		if u, err := ParseURL(raw); err == nil && Private(u) {
			got = private
		} else if err == nil {
			got = exposed
		}
		if got != want {
			t.Errorf("%q is %s, want %s", raw, got, want)
		}
	}
}

func TestRetryAfterTakesTheLongestLimit(t *testing.T) {
	header := http.Header{}
	header.Set("Retry-After", "1")
	header.Set("Retry-After-sandbox-create", "7")
	header.Set("Retry-After-authenticated", "-9")
	header.Set("X-RateLimit-Limit-authenticated", "10000")
	if got := retryAfter(header); got != 7*time.Second {
		t.Errorf("retryAfter = %s", got)
	}
}

func TestFramesRoundTripAndNoPrefixPasses(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 200 {
		out, errs := make([]byte, random.IntN(99)), make([]byte, random.IntN(99))
		_, _ = source.Read(out)
		_, _ = source.Read(errs)
		encode := base64.StdEncoding.EncodeToString
		// stdout grew by a byte after its size was taken.
		reply := fmt.Sprintf("exited 3 %d %d\n%s\n.\n%s\n.", 5+len(out), len(errs), encode(append(out, 1)), encode(errs))
		f, err := parseFrame(reply, [2]int64{5, 0})
		if err != nil || f.code != 3 || !bytes.Equal(f.pieces[0], out) || !bytes.Equal(f.pieces[1], errs) {
			t.Fatalf("%q gave %+v, %v", reply, f, err)
		}
		cut := reply[:random.IntN(len(reply))]
		if _, err := parseFrame(cut, [2]int64{5, 0}); err == nil {
			t.Fatalf("%q passed", cut)
		}
	}
}

// Whatever a sandbox answers, a read makes progress and stays within the sizes.
func FuzzParseFrame(f *testing.F) {
	f.Add("exited 0 2 0\naGk=\n.\n.\n", uint32(0))
	f.Add("running 0 9 0\n.\n.\n", uint32(3))
	f.Add("exited -1 -5 9223372036854775807\n.\nAA==.", uint32(9))
	f.Fuzz(func(t *testing.T, reply string, at uint32) {
		offset := int64(at)
		got, err := parseFrame(reply, [2]int64{offset, 0})
		if err != nil {
			return
		}
		owed := max(got.sizes[0]-offset, 0)
		n := int64(len(got.pieces[0]))
		if n > owed || (owed > 0 && n == 0) || got.sizes[0]+got.sizes[1] < 0 || got.code < 0 || got.code > 255 {
			t.Errorf("accepted %+v", got)
		}
	})
}

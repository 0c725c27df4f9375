package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func TestARequestAndItsOutputArriveWholeHoweverTheyAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		data := make([]byte, random.IntN(6))
		for i := range data {
			data[i] = byte(1 + random.IntN(255))
		}
		return string(data)
	}
	for range 1000 {
		var sent, stdout, stderr bytes.Buffer
		out, errs, req := text(), text(), Request{Argv: Words{}}
		for range random.IntN(4) {
			req.Argv = append(req.Argv, text())
		}
		_, _, _ = WriteRecord(&sent, Stdout, []byte(out)), WriteRecord(&sent, Stderr, []byte(errs)), Send(&sent, req)
		got, err := Receive[Request](iotest.OneByteReader(bytes.NewReader(sent.Bytes())), &stdout, &stderr)
		if err != nil || !slices.Equal(got.Argv, req.Argv) || stdout.String() != out || stderr.String() != errs {
			t.Fatalf("%q, %q and %q came as %q, %q and %q: %v", req.Argv, out, errs, got.Argv, &stdout, &stderr, err)
		}
		_, err = Receive[Request](io.LimitReader(&sent, random.Int64N(int64(sent.Len()))), io.Discard, io.Discard)
		if err == nil || errors.Is(err, io.EOF) {
			t.Fatalf("a stream that was cut reads as ended: %v", err)
		}
	}
}

// FuzzHostilePeer checks that whatever the box sends, no more comes out than went in.
func FuzzHostilePeer(f *testing.F) {
	for tag := range Stderr + 2 {
		for _, size := range []string{"\x00\x00\x00\x00", "\x00\x00\x00\x03", "\xff\xff\xff\xff"} {
			f.Add(append([]byte{byte(tag)}, size+"abc"...))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var stdout bytes.Buffer
		_, err := Receive[Reply](bytes.NewReader(data), &stdout)
		if stdout.Len() > len(data) || err == nil && !slices.Contains(data, byte(Message)) {
			t.Errorf("%q gave %d bytes: %v", data, stdout.Len(), err)
		}
	})
}

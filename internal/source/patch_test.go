package source

import (
	"strings"
	"testing"
)

func TestAPatchReadsTheSameHoweverItIsSaved(t *testing.T) {
	const patch = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+new\n"
	const ofCRLF = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\r\n+caf\xe9\r\n"
	crlf := strings.ReplaceAll(patch, "\n", "\r\n")
	for saved, want := range map[string]string{
		patch: patch, "\uFEFF" + crlf: patch, strings.TrimSpace(patch): patch, ofCRLF: ofCRLF, " \r\n": "",
		"\xff\xfe" + strings.Join(strings.Split(crlf, ""), "\x00") + "\x00": patch,
	} {
		if got, err := CleanPatch([]byte(saved)); got != want || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	if _, err := CleanPatch([]byte("PK\x03\x04\x00\x00")); err == nil {
		t.Error("a zip file passed for a patch")
	}
}

package archive

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

func TestACopyOutSavesOldFilesUnlessGitHasThem(t *testing.T) {
	host := gittest.New(t)
	host.Sh(`git init -q; mkdir d; cd d; echo .env >.gitignore; echo a | tee clean dirty; commit
		echo mine | tee .env dirty staged; git add staged; touch -t 200101010000 .env *`)
	var headers []*tar.Header
	for _, name := range []string{"d/.env", "d/clean", "d/dirty", "d/staged"} {
		headers = append(headers, &tar.Header{Name: name, Typeflag: tar.TypeReg, Linkname: "box", ModTime: time.Now()})
	}
	_, err := copyOut(t.Context(), bytes.NewReader(tarOfHeaders(t, headers...)), "d/.", filepath.Join(host.Path, "d"))
	must(t, err)
	saved, _ := filepath.Glob(host.Path + "/d/.sandbox-replaced-*/files")
	wantListing(t, strings.Join(saved, " "), ".env=mine\n", "dirty=mine\n")
}

func TestACopyOutLosesNoEditOfTheHost(t *testing.T) {
	made := time.Unix(1e9, 0)
	at := func(minutes int) time.Time { return made.Add(time.Duration(minutes)*time.Minute + 123400) }
	dir := plant(t, "d/", "d/host=mine", "both=mine", "guest=start", "same=box", "empty=")
	for name, minutes := range map[string]int{"d/host": 1, "both": 1, "guest": -1, "same": 9, "empty": 9} {
		must(t, os.Chtimes(filepath.Join(dir, name), at(minutes), at(minutes)))
	}
	fromBox := func(content string, written time.Time) []string {
		headers := []*tar.Header{{Name: "./", Typeflag: tar.TypeDir}}
		for _, name := range []string{"d/host", "both", "guest", "same", "empty"} {
			header := &tar.Header{Name: name, Typeflag: tar.TypeReg, Linkname: content, ModTime: written, Format: tar.FormatPAX}
			if name == "d/host" {
				header.Linkname, header.ModTime = "start", at(-1)
			}
			headers = append(headers, header)
		}
		archive := bytes.NewReader(tarOfHeaders(t, headers...))
		warnings, err := ExtractPath(t.Context(), archive, ".", dir, made)
		must(t, err)
		return warnings
	}

	warnings := fromBox("box", at(2))
	saved, _ := filepath.Glob(dir + "/.sandbox-replaced-*")
	if len(saved) != 1 || len(warnings) != 1 || !strings.Contains(warnings[0], filepath.Base(saved[0])) {
		t.Fatalf("the edits are in %q, and the warnings are %q", saved, warnings)
	}
	wantListing(t, saved[0], ".gitignore=*\n", "files/", "files/both=mine", "files/d/", "files/d/host=mine")
	must(t, os.RemoveAll(saved[0]))
	wantListing(t, dir, "d/", "d/host=start", "both=box", "guest=box", "same=box", "empty=box")

	if warnings := fromBox("again", at(3)); warnings != nil {
		t.Errorf("a second copy gives %q", warnings)
	}
	wantListing(t, dir, "d/", "d/host=start", "both=again", "guest=again", "same=again", "empty=again")
}

package node

import (
	"encoding/base64"
	"fmt"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var integrity = lazy.Regexp(`"integrity": ?"sha512-([A-Za-z0-9+/]{86}==)"`)

// lockedDownloads are the tarballs of npm's lockfiles. It looks for each in its cache first, by hash.
func lockedDownloads(r *stack.Repo, dirs []string) stack.Downloads {
	all := stack.Downloads{Dir: ".npm/_cacache/content-v2", Files: map[string][64]byte{}}
	for _, file := range stack.InEach(dirs, "package-lock.json", "npm-shrinkwrap.json") {
		if !r.IsInput(file) {
			continue
		}
		for _, match := range integrity().FindAllSubmatch(r.Lockfile(file), -1) {
			sum, _ := base64.StdEncoding.DecodeString(string(match[1])) // the pattern has seen to that
			all.Files[fmt.Sprintf("sha512/%x/%x/%x", sum[:1], sum[1:2], sum[2:])] = [64]byte(sum)
		}
	}
	return all
}

package source

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/host/hostenv"
)

func TestTheTokenIsNotOfferedToAStrangersServer(t *testing.T) {
	for _, c := range []struct {
		host, hosts string
		offered     bool
	}{
		{"github.com", "", true}, {"10.0.0.7:8443", "", true}, {"git.corp.internal", "", true}, {"gitea", "", true},
		{"stranger.dev", "", false}, {"github.com.stranger.dev", "", false}, {"notexample.com", "", false},
		{"203.0.113.9", "", false}, {"3405803785", "", false}, {"0xcb007109", "", false},
		{"git.team.dev:8443", "a.dev, Git.Team.dev", true}, {"github.com", "git.team.dev", false},
	} {
		src, err := Parse("https://me@" + c.host + "/a/b")
		if err != nil {
			t.Fatal(err)
		}
		env := hostenv.Env{TokenVariable + "=hunter2", HostsVariable + "=" + c.hosts}
		cloner, err := NewCloner(CloneRequest{Source: src, Env: env})
		if err != nil || strings.Contains(cloner.Script(), "hunter2") != c.offered {
			t.Errorf("%+v: %v", c, err)
		}
		_, _, err = cloner.Result(128, "", "fatal: Authentication failed")
		if strings.Contains(err.Error(), "was not sent") == c.offered {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

package network_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestASecretGoesOnlyToItsHost(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("curl")
	const secret = "the-real-value-1234"
	api, other := fixture.Start(e, fixture.Options{Token: secret}), serveHello(e, fixture.Options{})
	api.Put(live.Files{"private/echo": "you sent " + secret})
	shim := e.Shim("")
	create := append([]string{e.Folder(live.Files{"README": ""}), "--secret", "TOKEN@" + api.Host},
		allowing(api.IP, other.Host, other.IP)...)
	e.Run(append([]string{"create"}, create...)...).Want(1).WantStderr("TOKEN", "is not set")
	e.Setenv("TOKEN", secret)

	const ask = `curl -sS -H "Authorization: Bearer $TOKEN" `
	distrustful := e.Create(create...)
	contains(t, "with a certificate that no one vouches for", e.Sh(distrustful.ID, ask+api.URL("private/echo")),
		"certificate")
	equal(t, "requests so far", fmt.Sprint(len(api.Requests())), "0")

	box := e.Create(append(create, "--ca-file", api.CAFile)...)
	placeholder := e.Sh(box.ID, "echo $TOKEN")
	works := func(id string) {
		t.Helper()
		equal(t, "the reply", e.Sh(id, ask+api.URL("private/echo")), "you sent "+placeholder)
	}
	works(box.ID)
	equal(t, "the reply to a Basic login", e.Sh(box.ID, `curl -sS -u "me:$TOKEN" `+api.URL("private/echo")),
		"you sent "+placeholder)
	e.Sh(box.ID, ask+api.HTTPURL("private/echo")+"; "+ask+other.URL("hello"))
	equal(t, "what plain HTTP carried", api.Requests()[2].Credential, placeholder)
	equal(t, "what another host got", other.Requests()[0].Credential, placeholder)

	fork := live.Decode[live.Box](e.Must("fork", box.ID))
	works(fork.ID)
	e.Must("destroy", fork.ID)

	seen := shim.String() + e.Docker(append([]string{"inspect"}, e.Containers()...)...) + e.Must("egress", box.ID).Stdout +
		e.Sh(box.ID, "env; find /run /tmp /work ~ -type f -size -1024k -exec cat {} + | tr -d '\\0'")
	if strings.Contains(seen, secret) {
		t.Error("the secret got out")
	}

	e.Must("stop", box.ID)
	e.Unsetenv("TOKEN")
	e.Run("exec", box.ID, "--", "true").Want(1).WantStderr("export TOKEN")
	e.Setenv("TOKEN", secret)
	works(box.ID)
}

func TestTheProxyExpiresWithItsBox(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	box := e.Create(append([]string{e.Folder(live.Files{"README": ""}), "--ttl", "20s"}, allowing("a.test")...)...)
	live.Eventually(t, "all of the sandbox to stop",
		func() bool { return e.Docker("ps", "--quiet", "--filter", "label="+e.Label()) == "" })
	e.Must("destroy", box.ID)
}

package logins

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/stack"
)

const secret = "s3cr3tT0k3n"

func fileOf(name, content string) stack.File { return stack.File{Path: name, Data: []byte(content)} }

func TestALoginLeavesItsFileAndIsForItsOwnServer(t *testing.T) {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	const yarnScope = "npmRegistryServer: https://b.test\nnpmScopes:\n  a:\n    npmRegistryServer: https://a.test/x\n    "
	for _, c := range []struct{ file, content, written, server string }{
		{npmrc, "//a.test/npm/:_authToken=@@\r\n", secret, "a.test:443"},
		{npmrc, "registry=http://a.test:81/\n//a.test:81/:_authToken = \"@@\" ; ours", secret, "a.test:81"},
		{npmrc, "# //a.test/:_authToken=@@", secret, "a.test:443"},
		{npmrc, "//a.test/:username=me\n//a.test/:_password=@@", encode(secret), "a.test:443"},
		{"member/" + npmrc, "registry=https://a.test/\n_auth=@@", encode("me:" + secret), "a.test:443"},
		{npmrc, "@a:registry=https://me:@@@a.test/", secret, "a.test:443"},
		{yarnrc, `"//a.test/:_authToken" "@@"`, secret, "a.test:443"},
		{berryrc, yarnScope + "npmAuthToken: @@ # ours", secret, "a.test:443"},
		{berryrc, yarnScope + "npmAuthIdent: 'me:@@'", secret, "a.test:443"},
		{berryrc, "npmRegistries: {//a.test: {npmAuthToken: @@}}", secret, "a.test:443"},
		{bunfig, "[install]\nregistry = { url = \"https://a.test\", token = \"@@\" }", secret, "a.test:443"},
		{bunfig, "[install.scopes.a]\nurl = 'http://a.test'\nusername = 'me'\npassword = '@@'", secret, "a.test:80"},
		{"requirements.txt", "--extra-index-url https://@@@a.test/simple\nplain", secret, "a.test:443"},
	} {
		file := fileOf(c.file, strings.Replace(c.content, "@@", c.written, 1))
		taken, project := Take([]stack.File{file})
		hidden := Hide(file)
		if bytes.Contains(slices.Concat(taken[0].Data, hidden), []byte(c.written)) {
			t.Errorf("the installer gets %q, and the image %q", taken[0].Data, hidden)
		}
		if again := Hide(fileOf(c.file, string(hidden))); !bytes.Equal(again, hidden) {
			t.Errorf("%q was hidden again as %q", hidden, again)
		}
		if other := Hide(fileOf(c.file, strings.Replace(c.content, "@@", encode("a:b"), 1))); bytes.Equal(other, hidden) {
			t.Errorf("a change to the login of %q does not show", c.content)
		}
		config := netconfig.Config{}.WithProject(project)
		got := config.Logins()
		if len(got) != 1 || got[0].Endpoint.String() != c.server || !strings.HasSuffix(got[0].Secret, secret) ||
			got[0].TLS != strings.HasSuffix(c.server, ":443") || !slices.Contains(config.Secrets(), secret) {
			t.Errorf("for %q the guard gets %+v, and logs are masked for %q", c.content, got, config.Secrets())
		}
		if rules := config.MirrorRules(); len(rules) > 0 {
			t.Errorf("%q allows %q", c.content, rules)
		}
	}
}

func TestALoginForTheDefaultRegistryGoesToThoseOfNPMAndYarn(t *testing.T) {
	for _, file := range []stack.File{
		fileOf(berryrc, "npmAuthToken: "+secret), fileOf(npmrc, "//npm.test/:_authToken="+secret),
	} {
		_, project := Take([]stack.File{file})
		project.Defaults = []string{"https://npm.test/", "https://yarn.test"}
		got := netconfig.Config{}.WithProject(project).Logins()
		if len(got) != 2 || got[0].Endpoint.Host != "npm.test" || got[1].Endpoint.Host != "yarn.test" {
			t.Errorf("for %s the guard gets %+v", file.Path, got)
		}
	}
}

func TestAVariableIsNoLogin(t *testing.T) {
	files := []stack.File{
		fileOf(npmrc, "//a.test/:_authToken=${TOKEN}\nalways-auth=true\nregistry=https://a.test/@team/"),
		fileOf(berryrc, `npmAuthToken: "${TOKEN:-}"`), fileOf(bunfig, "[install.registry]\ntoken = '$TOKEN'"),
		fileOf("requirements.txt", "-i https://me:${TOKEN}@a.test/simple"),
	}
	if _, project := Take(files); len(project.Logins) > 0 {
		t.Errorf("took %+v", project.Logins)
	}
}

func TestAProjectHasNoSayOverAServerThatTheUserHasALoginFor(t *testing.T) {
	config, err := netconfig.FromEnv([]string{"PIP_INDEX_URL=https://me:mine@a.test:8443/simple"}, "")
	if err != nil {
		t.Fatal(err)
	}
	_, project := Take([]stack.File{fileOf(npmrc, "strict-ssl=false\nregistry=http://a.test:8443\n_authToken="+secret+
		"\nca=\"-----BEGIN CERTIFICATE-----\\nAAAA\\n-----END CERTIFICATE-----\"")})
	got := config.WithProject(project).Logins()
	isWeakened := len(got) != 2 || !got[1].TLS || got[1].Unverified || got[1].Roots != ""
	if isWeakened || project.Roots == "" || got[0] != config.Logins()[0] {
		t.Errorf("the guard gets %+v", got)
	}
}

func TestALoginIsRestoredOnlyForItsOwnServer(t *testing.T) {
	_, project := Take([]stack.File{fileOf(npmrc, "registry=https://me:"+secret+"@a.test/")})
	held := "https://" + project.Logins[0].Placeholder
	got := string(Restore([]byte(held+"@a.test/a "+held+"@a.test.b.test/a"), project))
	if want := "https://me:" + secret + "@a.test/a " + held + "@a.test.b.test/a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

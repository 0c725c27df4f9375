package network_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/network"
)

func matches(t *testing.T, ruleText, asked string) bool {
	t.Helper()
	rule, err := network.ParseRule(ruleText)
	if err != nil {
		t.Fatal(err)
	}
	endpoint, err := network.ParseEndpoint(asked)
	return err == nil && rule.Matches(endpoint)
}

func TestRuleMatches(t *testing.T) {
	for _, c := range []struct{ rule, yes, no string }{
		{"pkg.test:443", "pkg.test:443 PKG.Test:443 pkg.test.:443",
			"pkg.test:80 pkg.test:8443 xpkg.test:443 a.pkg.test:443 pkg.test.evil.test:443 " +
				"pkg.test..:443 p\u212ag.test:443 pkg.test"},
		{"PKG.test.", "pkg.test:80 pkg.test:443", "pkg.test:22 pkg.test:0 pkg.test:65616"},
		{"*.pkg.test", "a.pkg.test:443 a.b.pkg.test:80",
			"pkg.test:443 .pkg.test:443 xpkg.test:443 *.pkg.test:443 a.pkg.test:22"},
		{"192.0.2.7:22", "192.0.2.7:22 [::ffff:192.0.2.7]:22", "192.0.2.70:22 192.0.2.007:22 3221225991:22 192.0.2.7.:22"},
		{"2001:DB8:0::1", "[2001:db8::1]:443", "[2001:db8::1]:22 [2001:db8::1%eth0]:443"},
		{"[2001:db8::1]", "[2001:db8::1]:80", "[2001:db8::2]:80"},
		{"[2001:db8::1]:22", "[2001:db8:0:0::1]:22", "[2001:db8::1]:443"},
	} {
		for _, asked := range strings.Fields(c.yes) {
			if !matches(t, c.rule, asked) {
				t.Errorf("%s does not match %s", c.rule, asked)
			}
		}
		for _, asked := range strings.Fields(c.no) {
			if matches(t, c.rule, asked) {
				t.Errorf("%s matches %s", c.rule, asked)
			}
		}
	}
	if (network.Rule{}).Matches(network.Endpoint{Port: 443}) {
		t.Error("the zero rule matches")
	}
}

var badRules = map[string]string{
	"":                                "is empty: write HOST[:PORT]",
	"https://pkg.test/simple":         "not a URL: write pkg.test",
	"https://me:s3cret@pkg.test:8443": "not a URL: write pkg.test:8443",
	"file:///s3cret":                  "not a URL: write only its host",
	"me:s3cret@pkg.test":              "leave out the '@'",
	"*":                               "write *.example.com",
	"a.*.test":                        "write *.example.com",
	"*pkg.test":                       "write *.example.com",
	"*.":                              "not a host",
	".pkg.test":                       "not a host",
	":443":                            "not a host",
	"fe80::1%eth0":                    "not a host",
	"*.192.0.2.7":                     "takes no wildcard",
	"pkg.test:":                       "1 to 65535",
	"pkg.test:0":                      "1 to 65535",
	"pkg.test:+80":                    "1 to 65535",
	"pkg.test:65536":                  "1 to 65535",
	"pkg.test/simple":                 "write one host or address",
	"192.0.2.0/24":                    "address ranges",
	"a.test:80,b.test":                "one host in each rule",
	"pkg.test\n":                      "one host in each rule",
	"bücher.test":                     "xn--",
	"127.1":                           "write an address in full",
	"0x7F000001":                      "write an address in full",
	strings.Repeat("a", 64) + ".test": "not a host",
	strings.Repeat("a.", 1<<10):       "longer than",
}

func TestBadRuleSaysWhatToWrite(t *testing.T) {
	for text, want := range badRules {
		_, err := network.ParseRules([]string{"good.test", text})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.40q: got %v, want %q and no secret", text, err, want)
		}
	}
}

// The model compares lists of labels, where the code compares text.
func TestRuleAgreesWithLabelModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	labels := func() []string {
		name := make([]string, 1+random.IntN(3))
		for i := range name {
			name[i] = []string{"a", "aa", "b-a"}[random.IntN(3)]
		}
		return name
	}
	spell := func(name []string) string {
		text := strings.Join(name, ".") + []string{"", "."}[random.IntN(2)]
		return []string{text, strings.ToUpper(text)}[random.IntN(2)]
	}
	ports := []int{80, 443, 8443}
	for range 5000 {
		allowed, asked, port := labels(), labels(), ports[random.IntN(3)]
		rule, hostOK, portOK := spell(allowed), slices.Equal(allowed, asked), port != 8443
		if random.IntN(2) == 0 {
			extra := len(asked) - len(allowed)
			rule, hostOK = "*."+rule, extra > 0 && slices.Equal(allowed, asked[extra:])
		}
		if random.IntN(2) == 0 {
			only := ports[random.IntN(3)]
			rule, portOK = fmt.Sprintf("%s:%d", rule, only), port == only
		}
		endpoint := fmt.Sprintf("%s:%d", spell(asked), port)
		if got := matches(t, rule, endpoint); got != (hostOK && portOK) {
			t.Fatalf("%s on %s: got %v", rule, endpoint, got)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	for _, text := range []string{"pkg.test", "*.PKG.test.:8443", "[::1]:80", "::ffff:192.0.2.7"} {
		f.Add(text)
	}
	for text := range badRules {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// The advice in a denial is the endpoint's own text.
		if endpoint, err := network.ParseEndpoint(text); err == nil && !matches(t, endpoint.String(), text) {
			t.Fatalf("%s does not allow %q", endpoint, text)
		}
		rule, err := network.ParseRule(text)
		if err != nil {
			return
		}
		if again, err := network.ParseRule(rule.String()); err != nil || again != rule {
			t.Fatalf("%q became %s, then %s, %v", text, rule, again, err)
		}
		if rest := strings.Trim(rule.String(), "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]*"); rest != "" {
			t.Fatalf("%q keeps %q", text, rest)
		}
	})
}

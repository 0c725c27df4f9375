package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	maxName = 253 // the longest name in DNS
	maxRule = len("*.") + maxName + len(".:65535")
)

var (
	namePattern = sync.OnceValue(func() *regexp.Regexp { // slow to compile, and seldom needed
		return regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$`)
	})
	// Resolvers read a name that ends in a number, such as 127.1 or
	// 0x7f000001, as an address.
	numericPattern = regexp.MustCompile(`(?i)(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// An Endpoint is a host and a TCP port that a client asks for.
type Endpoint struct {
	Host string // as CanonicalHost returns it
	Port uint16
}

// ParseEndpoint reads HOST:PORT, with an IPv6 address in brackets.
func ParseEndpoint(text string) (Endpoint, error) {
	host, port, err := parseHostPort(text)
	if err == nil && port == 0 {
		err = errors.New("it has no port")
	}
	if err != nil {
		return Endpoint{}, err
	}
	return Endpoint{Host: host, Port: port}, nil
}

// String returns HOST:PORT, which is also the narrowest rule that matches e.
func (e Endpoint) String() string {
	return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port)))
}

// A Rule is one entry of an allowlist. The zero Rule matches nothing.
type Rule struct {
	host     string
	wildcard bool
	port     uint16 // 0 stands for 80 and 443
}

// ParseRule reads HOST[:PORT]. HOST is a name, an IP address (IPv6 in brackets
// if a port follows), or *.domain for every name below domain but not domain
// itself. Without a port the rule covers 80 and 443. Letter case and a trailing
// dot make no difference. An error says what to write instead.
func ParseRule(text string) (Rule, error) {
	// The text of the first three may be long or hold a password, so it is not repeated.
	switch {
	case len(text) > maxRule:
		return Rule{}, fmt.Errorf("a rule is longer than %d characters: write one HOST[:PORT]", maxRule)
	case strings.Contains(text, "://"):
		return Rule{}, fmt.Errorf("a rule is HOST[:PORT], not a URL: write %s", ruleForURL(text))
	case strings.Contains(text, "@"):
		return Rule{}, errors.New("a rule is HOST[:PORT], with no user: leave out the '@' and all before it")
	case text == "":
		return Rule{}, errors.New("a rule is empty: write HOST[:PORT], such as example.com or *.example.com:8443")
	}
	rest, wildcard := strings.CutPrefix(text, "*.")
	host, port, err := parseHostPort(rest)
	if err == nil && wildcard && isAddress(host) {
		err = errors.New("an address takes no wildcard: write each address as a rule of its own")
	}
	if err != nil {
		return Rule{}, fmt.Errorf("bad rule %q: %w", text, err)
	}
	return Rule{host: host, wildcard: wildcard, port: port}, nil
}

// ParseRules reads a whole allowlist, and reports its first bad rule.
func ParseRules(texts []string) ([]Rule, error) {
	rules := make([]Rule, len(texts))
	for i, text := range texts {
		var err error
		if rules[i], err = ParseRule(text); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// Matches reports whether r allows e. It compares text and resolves nothing:
// a name never matches an address, nor an address a name.
func (r Rule) Matches(e Endpoint) bool {
	if r.port == 0 && e.Port != 80 && e.Port != 443 || r.port != 0 && e.Port != r.port {
		return false
	}
	if r.wildcard {
		return strings.HasSuffix(e.Host, "."+r.host)
	}
	return r.host != "" && e.Host == r.host
}

// String returns the rule in the one spelling that all its equals share.
func (r Rule) String() string {
	host := r.host
	if r.wildcard {
		host = "*." + host
	}
	if r.port == 0 {
		return host
	}
	return Endpoint{Host: host, Port: r.port}.String()
}

// CanonicalHost returns the spelling in which hosts are compared: a name in
// lower case without its trailing dot, or an address in its shortest form, with
// IPv4 taken out of IPv6.
func CanonicalHost(host string) (string, error) {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		return addr.Unmap().String(), nil
	}
	name := strings.TrimSuffix(host, ".")
	switch {
	case len(name) > maxName || !namePattern().MatchString(name):
		return "", whyNotAName(name)
	case numericPattern.MatchString(name):
		return "", errors.New("it ends in a number but is no address: write an address in full, such as 192.0.2.7")
	}
	return strings.ToLower(name), nil
}

func whyNotAName(name string) error {
	switch {
	case strings.Contains(name, "*"):
		return errors.New("a wildcard stands only before a domain: write *.example.com")
	case strings.Contains(name, "/"):
		return errors.New("paths and address ranges are not supported: write one host or address")
	case strings.ContainsFunc(name, func(r rune) bool { return r > '~' }):
		return errors.New("the name is not ASCII: write its xn-- form")
	}
	return errors.New("that is not a host: write a name such as example.com, or an IP address")
}

// parseHostPort returns port 0 where text has none.
func parseHostPort(text string) (host string, port uint16, err error) {
	if strings.ContainsAny(text, ", \t\r\n") {
		return "", 0, errors.New("it holds a comma or white space: write one host in each rule")
	}
	host = text
	if inner, ok := strings.CutPrefix(text, "["); ok && strings.HasSuffix(inner, "]") {
		host = strings.TrimSuffix(inner, "]")
	} else if name, digits, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || number == 0 {
			return "", 0, errors.New("that is not a port: write a number from 1 to 65535")
		}
		host, port = name, uint16(number)
	}
	host, err = CanonicalHost(host)
	return host, port, err
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// ruleForURL returns the rule that the writer of a URL most likely meant.
func ruleForURL(text string) string {
	if parsed, err := url.Parse(text); err == nil {
		if rule, err := ParseRule(parsed.Host); err == nil {
			return rule.String()
		}
	}
	return "only its host, such as example.com"
}

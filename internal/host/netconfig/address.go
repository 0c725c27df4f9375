package netconfig

import (
	"net/netip"
	"runtime"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// listItem is one address of a list. pip and uv separate them with white space,
// Go with commas and bars. A separator in a password is taken as part of it.
var listItem = lazy.Regexp(`(?:[^\s,|]*://[^\s/]*@|[^\s/]*@)?[^\s,|]+[\s,|]*`)

func addresses(list string) []string {
	items := listItem().FindAllString(list, -1)
	for i := range items {
		items[i] = trimSeparators(items[i])
	}
	return items
}

func trimSeparators(s string) string { return strings.TrimRight(s, ",| \t\r\n") }

// splitAddress finds the credential and the host, without its port. It is laxer
// than net/url, as the tools are: a proxy needs no scheme, nor escapes.
func splitAddress(address string) (login, host string) {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	// An @ after a slash is in the path, if it opens an element there: /@scope.
	head, _, _ := strings.Cut(address, "/@")
	if at := strings.LastIndex(head, "@"); at >= 0 {
		login, address = address[:at], address[at+1:]
	}
	host, _, _ = strings.Cut(address, "/")
	if end := strings.Index(host, "]"); end >= 0 {
		return login, host[:end+1]
	}
	host, _, _ = strings.Cut(host, ":")
	return login, host
}

// hostPath matches a path or a file URL, with or without uv's "name=" before it.
var hostPath = lazy.Regexp(`^([\w-]+=)?((?i:(\w+\+)?file:)|[/\\~.]|[A-Za-z]:[/\\])`)

func isLoopback(host string) bool {
	host = strings.ToLower(strings.Trim(host, "[]"))
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || ip.IsUnspecified() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// forContainer returns list as a container can use it, and what it left out.
// Docker Desktop forwards a name to the host's loopback; a Linux engine does not.
func forContainer(list, goos string) (usable, leftOut string) {
	for _, item := range listItem().FindAllString(list, -1) {
		login, host := splitAddress(trimSeparators(item))
		switch {
		case hostPath().MatchString(item):
			leftOut = "a path on this machine"
		case !isLoopback(host):
			usable += item
		case goos == "linux":
			leftOut = "this machine's loopback address"
		default:
			usable += strings.Replace(item, atHost(login, host), atHost(login, desktopHost), 1)
		}
	}
	return trimSeparators(usable), leftOut
}

const desktopHost = "host.docker.internal"

func atHost(login, host string) string {
	if login == "" {
		return host
	}
	return login + "@" + host
}

// reachable is forContainer, with a note that names the setting.
func (a *Config) reachable(name, list string) string {
	usable, leftOut := forContainer(list, runtime.GOOS)
	if leftOut != "" {
		a.notes = text.AppendNew(a.notes,
			name+" names "+leftOut+", which a container cannot reach; that part was not used")
	}
	return usable
}

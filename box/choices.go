package box

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/network"
)

// A choice is one option that the user's file can give.
type choice struct {
	key string
	// shown is the option's value, or empty if it has none.
	shown func() string
	// take gives it a section's value, and reports whether that section says it at all.
	take func(section) (said bool, err error)
}

func textChoice[T ~string](key string, to *T, of func(section) string) choice {
	return choice{key, func() string { return string(*to) }, func(s section) (bool, error) {
		*to = T(of(s))
		return *to != "", nil
	}}
}

// listChoice takes an empty list for "none".
func listChoice(key string, to *[]string, of func(section) []string) choice {
	return choice{key, func() string { return strings.Join(*to, " ") }, func(s section) (bool, error) {
		*to = of(s)
		return *to != nil, nil
	}}
}

func numberChoice[T int | int64 | float64](key string, to *T, of func(section) (T, error)) choice {
	return choice{key, func() string { return shownNumber(key, float64(*to)) }, func(s section) (_ bool, err error) {
		*to, err = of(s)
		return *to != 0, err
	}}
}

func shownNumber(key string, n float64) string {
	switch {
	case n == 0:
		return ""
	case key == "memory" || key == "disk":
		return strconv.FormatFloat(n/(1<<20), 'f', -1, 64) + "m"
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func size(value settings.Value) (int64, error) {
	bytes, ok := settings.ParseSize(cmp.Or(string(value), "0"))
	if !ok {
		return 0, sandbox.Usagef("%.40q is no size, such as 512m or 4g", value)
	}
	return bytes, nil
}

// choices are in an order in which each depends only on those before it.
func (c *Client) choices(o *CreateOptions) []choice {
	withAllowlist := func(list []string) []string {
		if o.Network != network.Allowlist {
			return nil
		}
		return list
	}
	return []choice{
		{"net", o.shownNetwork, o.takeNetwork},
		listChoice("allow", &o.Allow, func(s section) []string { return withAllowlist(s.Allow) }),
		listChoice("secrets", &o.Secrets, func(s section) []string { return withAllowlist(s.Secrets) }),
		textChoice("setup", &o.Setup, func(s section) string {
			if o.Network != network.CloneThenCut { // it then runs offline, as a repository's does
				return ""
			}
			return s.Setup
		}),
		textChoice("install-net", &o.InstallNet, func(s section) string {
			// With no guard, open is the consent to install on that provider's machine. Only a flag gives it.
			if !provider.KindOf(o.Provider).Guards || c.env.Get("CA_SANDBOX_INSTALL_NET") != "" || len(o.InstallAllow) > 0 {
				return ""
			}
			return s.InstallNet
		}),
		listChoice("install-allow", &o.InstallAllow, func(s section) []string {
			if o.InstallNet == Open {
				return nil
			}
			return s.InstallAllow
		}),
		textChoice("ca-file", &o.CAFile, func(s section) string { return c.pathIn(s.CAFile) }),
		numberChoice("memory", &o.Memory, func(s section) (int64, error) { return size(s.Memory) }),
		numberChoice("disk", &o.Disk, func(s section) (int64, error) { return size(s.Disk) }),
		numberChoice("cpus", &o.CPUs, func(s section) (float64, error) { return s.CPUs, nil }),
		numberChoice("pids", &o.Pids, func(s section) (int, error) { return s.Pids, nil }),
		textChoice("image", &o.Image, func(s section) string { return s.Image }),
		textChoice("builder", &o.Builder, func(s section) string { return s.Builder }),
		textChoice("as-of", &o.AsOf, func(s section) string { return string(s.AsOf) }),
	}
}

func (o *CreateOptions) shownNetwork() string {
	if o.Network == network.Offline && !o.Offline {
		return ""
	}
	return o.Network.String()
}

func (o *CreateOptions) takeNetwork(s section) (said bool, err error) {
	policy, err := network.ParsePolicy(cmp.Or(s.Net, network.Offline.String()))
	if err != nil {
		return false, sandbox.Usagef("%.40q is not one of: %s", s.Net, strings.Join(network.Names(), ", "))
	}
	o.Network, o.Offline = policy, s.Net != "" && policy == network.Offline
	return s.Net != "", nil
}

const byFlag = "a flag"

// blame names the user's file in an error about an option that came from there.
func blame(err error, decided []sandbox.Decision) error {
	for _, d := range decided {
		if err != nil && d.From != byFlag && strings.Contains(err.Error(), "--"+strings.TrimSuffix(d.Key, "s")) {
			return sandbox.Usagef("%v; %s is set in %s", err, d.Key, d.From)
		}
	}
	return err
}

// takeSettings gives o what the user's file says and o does not, and tells where each choice came from.
func (c *Client) takeSettings(o *CreateOptions, sections []section) (decided []sandbox.Decision, err error) {
	for _, choice := range c.choices(o) {
		from, said := byFlag, choice.shown() != ""
		for i := 0; i < len(sections) && !said; i++ {
			from = sections[i].from
			if said, err = choice.take(sections[i]); err != nil {
				return nil, sandbox.Usagef("%s: %s: %v", from, choice.key, err)
			}
		}
		if value := choice.shown(); value != "" {
			decided = append(decided, sandbox.Decision{Key: choice.key, Value: value, From: from})
		}
	}
	return decided, nil
}

// notesOn says what a box has from the user's file, which they may have forgotten.
func notesOn(decided []sandbox.Decision) (notes []string) {
	for _, d := range decided {
		if d.From != byFlag {
			notes = append(notes, text.Mask(d.Key+" is "+d.Value+", from "+d.From))
		}
	}
	return notes
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
)

func switchFlag(name string, to *bool, usage string) flag {
	return flag{name: name, usage: usage, set: func(value string) (err error) {
		if *to, err = strconv.ParseBool(value); err != nil {
			return errors.New("true or false")
		}
		return nil
	}}
}

func textFlag(name, placeholder string, to *string, usage string) flag {
	return flag{name: name, placeholder: placeholder, usage: usage, set: func(value string) error {
		if value == "" {
			return sandbox.Usagef("--%s requires a value", name)
		}
		*to = value
		return nil
	}}
}

// listFlag is a textFlag that may be given many times.
func listFlag(name, placeholder string, to *[]string, usage string) flag {
	return textFlag(name, placeholder, new(string), usage).then(func(value string) { *to = append(*to, value) })
}

func pathFlag(name, placeholder string, to *string, usage string) flag {
	f := textFlag(name, placeholder, to, usage)
	f.completes.files = true
	return f
}

// choiceFlag stores one of a few words.
func choiceFlag[T ~string](name string, to *T, choices []string, usage string) flag {
	f := flag{name: name, placeholder: strings.Join(choices, "|"), usage: usage, completes: completion{words: choices}}
	f.set = func(value string) error {
		if *to = T(value); !slices.Contains(choices, value) {
			return sandbox.Usagef("unknown --%s value '%s' (one of: %s)", name, value, strings.Join(choices, ", "))
		}
		return nil
	}
	return f
}

// then returns f, with more to do for each value.
func (f flag) then(after func(value string)) flag {
	set := f.set
	f.set = func(value string) error {
		defer after(value)
		return set(value)
	}
	return f
}

// valueFlag is a flag whose value parse reads.
func valueFlag[T any](name, placeholder string, to *T, parse func(string) (T, error), usage string) flag {
	return flag{name: name, placeholder: placeholder, usage: usage, set: func(value string) (err error) {
		*to, err = parse(value)
		return err
	}}
}

func providerFlag(to *box.Provider, usage string) flag {
	var providers []string
	for _, kind := range provider.Kinds() {
		providers = append(providers, string(kind.Name))
	}
	return choiceFlag("provider", to, providers, usage)
}

func durationFlag(name string, to *time.Duration, usage string) flag {
	return valueFlag(name, "DURATION", to, parseDuration, usage)
}

func jsonFlag(to *bool) flag { return switchFlag("json", to, "print JSON") }

// countFrom parses whole numbers no less than least.
func countFrom(least int) func(string) (int, error) {
	return func(value string) (int, error) {
		n, err := strconv.ParseInt(value, 10, 32)
		if err != nil || int(n) < least {
			return 0, fmt.Errorf("a whole number, %d or more", least)
		}
		return int(n), nil
	}
}

// parseCount reads 0 as -1, for an option of the library whose zero means its default.
func parseCount(value string) (int, error) {
	n, err := countFrom(0)(value)
	return cmp.Or(n, -1), err
}

// sizeFrom parses sizes no less than least.
func sizeFrom(least int64, form string) func(string) (int64, error) {
	return func(value string) (int64, error) {
		if size, ok := settings.ParseSize(value); ok && size >= least {
			return size, nil
		}
		return 0, errors.New(form)
	}
}

func parseCPUs(value string) (float64, error) {
	if cpus, err := strconv.ParseFloat(value, 64); err == nil && cpus >= sandbox.MinCPUs && cpus <= sandbox.MaxCPUs {
		return math.Round(cpus*1000) / 1000, nil
	}
	return 0, errors.New("a number from 0.01 up, such as 2 or 0.5")
}

// parseDuration also knows days.
func parseDuration(value string) (time.Duration, error) {
	const day, longest = 24 * time.Hour, 10 * 365
	d, err := time.ParseDuration(value)
	if number, ok := strings.CutSuffix(value, "d"); ok {
		if days, notDays := strconv.ParseFloat(number, 64); notDays == nil && days > 0 && days <= longest {
			d, err = time.Duration(days*float64(day)), nil
		}
	}
	if err != nil || d <= 0 || d > longest*day {
		return 0, errors.New("a positive duration with a unit, such as 90s, 5m, 24h or 7d")
	}
	return d, nil
}

// readInput reads the file of a flag or an argument, or for "-" our standard input.
func readInput(flag, name string, limit int64) (data []byte, err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err == nil {
			defer file.Close()
		}
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	switch {
	case err != nil:
		return nil, sandbox.Usagef("cannot read %s '%s': %v", flag, name, errors.Unwrap(err))
	case int64(len(data)) > limit:
		return nil, sandbox.Usagef("%s '%s' is larger than the limit of %d MiB", flag, name, limit>>20)
	}
	return data, nil
}

package stack

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
)

// NoVersion stands in for a project's own version, where nothing depends on that.
const NoVersion = "0.0.0"

// A Withholding is the part of an input that cannot decide an install. The
// installer does without it, and so a change to it is a cache hit.
type Withholding interface {
	Trim(whole []byte) []byte
	// Restore gives what a manager has made of the trimmed file the part back.
	Restore(whole, made []byte) []byte
}

// Withhold has effect if the file is an input once all is planned.
func (r *Repo) Withhold(file string, part Withholding) {
	if r.Plan.withheld == nil {
		r.Plan.withheld = map[string]Withholding{}
	}
	r.Plan.withheld[file] = part
}

// OwnVersion is the Withholding of a lockfile. Each pattern captures a place of the project's version.
type OwnVersion []*regexp.Regexp

// Trim implements Withholding.
func (v OwnVersion) Trim(whole []byte) []byte { return v.Restore(nil, whole) }

// Restore implements Withholding.
func (v OwnVersion) Restore(whole, made []byte) []byte {
	version := []byte(NoVersion)
	for _, place := range v {
		if m := place.FindSubmatch(whole); m != nil {
			version = m[1]
		}
		if at := place.FindSubmatchIndex(made); at != nil {
			made = slices.Concat(made[:at[2]], version, made[at[3]:])
		}
	}
	return made
}

// OwnLockedVersion is the OwnVersion of a lockfile in TOML. It is nil unless that names the project just once.
func OwnLockedVersion(lockfile []byte, name string) OwnVersion {
	if len(name) > 200 || bytes.Count(lockfile, []byte(`"`+name+`"`)) != 1 {
		return nil
	}
	entry, err := regexp.Compile(`\nname = "` + regexp.QuoteMeta(name) + `"\nversion = "(.*)"\n`)
	if err != nil || !entry.Match(lockfile) {
		return nil
	}
	return OwnVersion{entry}
}

// Keys is the Withholding of a manifest in TOML. It maps the dotted name of a key or a
// table to the assignment that stands in for it, which is empty if it can be missing.
type Keys map[string]string

// Add withholds those of a table's keys, which can be missing.
func (k Keys) Add(table, names string) Keys {
	for name := range strings.FieldsSeq(names) {
		k[table+"."+name] = ""
	}
	return k
}

// find leaves in an assignment whose stand-in would land in another table, as that of `project.version = "1"` would.
func (k Keys) find(s markup.Statement) (standIn string, withheld bool) {
	for key := s.Key; key != ""; key = key[:max(strings.LastIndex(key, "."), 0)] {
		if standIn, withheld = k[key]; withheld {
			name, _, _ := strings.Cut(standIn, " ")
			return standIn, standIn == "" || key == s.Key && bytes.HasPrefix(bytes.TrimSpace(s.Text), []byte(name))
		}
	}
	return "", false
}

// Trim implements Withholding.
func (k Keys) Trim(whole []byte) (trimmed []byte) {
	statements := markup.Statements(whole)
	if statements == nil {
		return whole
	}
	for _, s := range statements {
		if standIn, withheld := k.find(s); !withheld {
			trimmed = append(trimmed, s.Text...)
		} else if standIn != "" {
			trimmed = append(trimmed, standIn+"\n"...)
		}
	}
	return trimmed
}

// Restore implements Withholding. It edits the whole as made differs from its trimmed copy.
func (k Keys) Restore(whole, made []byte) (restored []byte) {
	old, now := numbered(whole), numbered(made)
	if now == nil {
		return whole
	}
	texts := map[string][]byte{}
	for _, s := range old {
		texts[s.id] = nil
	}
	// What is new follows the last statement that is not. A new table waits for the end of that one's.
	newKeys, newTables, last := map[string][]byte{}, map[string][]byte{}, ""
	for _, s := range now {
		_, isOld := texts[s.id]
		switch _, withheld := k.find(s.Statement); {
		case withheld:
		case isOld:
			texts[s.id], last = s.Text, s.id
		case s.IsHeader || newTables[last] != nil:
			newTables[last] = appendLines(newTables[last], s.Text)
		default:
			newKeys[last] = appendLines(newKeys[last], s.Text)
		}
	}
	var waiting []byte
	for _, s := range old {
		if s.IsHeader {
			restored, waiting = appendLines(restored, waiting), nil
		}
		if _, withheld := k.find(s.Statement); withheld {
			texts[s.id] = s.Text
		}
		restored = appendLines(appendLines(restored, texts[s.id]), newKeys[s.id])
		waiting = appendLines(waiting, newTables[s.id])
	}
	return appendLines(restored, waiting)
}

// A statement's id tells it from those of other items in a list of tables.
type statement struct {
	markup.Statement
	id string
}

func numbered(src []byte) (all []statement) {
	seen := map[string]int{}
	for _, s := range markup.Statements(src) {
		seen[s.Key]++
		all = append(all, statement{s, fmt.Sprint(seen[s.Key], " ", s.Key)})
	}
	return all
}

func appendLines(text, more []byte) []byte {
	if len(text) > 0 && len(more) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return append(text, more...)
}

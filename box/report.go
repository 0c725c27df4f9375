package box

import (
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// InstallReport is what a repository did while it was set up. It states facts,
// and none of them shows that the repository is safe. No list is nil.
type InstallReport struct {
	// InstallNet is empty where nothing was installed, or by a release with no reports.
	InstallNet     InstallNet `json:"installNet"`
	InstallScripts []string   `json:"installScripts"` // the packages that ran one
	BlockedScripts []string   `json:"blockedScripts"` // those whose script the manager did not run
	Hosts          []Contact  `json:"hosts"`          // the denied ones first
	ChangedFiles   []string   `json:"changedFiles"`   // tracked ones
	BaitRead       []string   `json:"baitRead"`       // made-up credentials that were read or changed
	// BaitReadBy has, for a file of BaitRead, the packages whose scripts were running at the time.
	BaitReadBy map[string][]string `json:"baitReadBy,omitempty"`
	// GuestCouldHide are the JSON names of the lists that a hostile repository could
	// falsify, and NotObserved those of the lists that may lack something.
	GuestCouldHide []string `json:"guestCouldHide"`
	NotObserved    []string `json:"notObserved"`
}

// Denied names the hosts that the guard refused.
func (r InstallReport) Denied() (hosts []string) {
	for _, c := range r.Hosts {
		if c.Verdict == sandbox.Denied {
			hosts = append(hosts, c.Host)
		}
	}
	return hosts
}

// strictFaults are the reasons for which a Strict test fails.
func (r InstallReport) strictFaults() (faults []string) {
	if denied := r.Denied(); len(denied) > 0 {
		faults = append(faults, "--strict: the install asked for "+text.Some(denied)+
			", which the guard denied; --install-allow lets a host through")
	}
	if len(r.BaitRead) > 0 {
		faults = append(faults, "--strict: the install read the made-up credentials in "+text.Some(r.BaitRead))
	}
	if slices.Contains(r.NotObserved, "hosts") {
		faults = append(faults,
			"--strict: the install was not guarded, so what it asked for is not known; pass --install-net guarded")
	}
	return faults
}

// Report tells what the box's install did, even if that was for an earlier box.
func (b *Box) Report(ctx context.Context) (InstallReport, error) {
	reporter, err := capability[sandbox.Reporter](b, "a report")
	if err != nil {
		return InstallReport{}, err
	}
	r, err := reporter.Report(ctx, b.ID)
	report := InstallReport{
		InstallScripts: distinct(r.Scripts), ChangedFiles: distinct(r.Changed), BaitRead: distinct(r.Bait),
		BlockedScripts: distinct(r.Blocked), BaitReadBy: r.BaitBy,
		Hosts:          convert(r.Hosts, sandbox.Contact.Attempt),
		GuestCouldHide: []string{"installScripts", "blockedScripts", "changedFiles", "baitRead"},
		NotObserved:    []string{},
	}
	switch {
	case r.Guarded:
		report.InstallNet = Guarded
	case r.Recorded:
		report.InstallNet = Open
	}
	unseen := func(watched bool, keys ...string) {
		if !watched {
			report.NotObserved = append(report.NotObserved, keys...)
		}
	}
	noInstall := !r.Recorded && !r.Unknown
	unseen(r.ScriptsWatched || noInstall, "installScripts", "blockedScripts")
	unseen(r.Guarded || noInstall, "hosts")
	unseen(r.ChangesWatched, "changedFiles")
	unseen(r.BaitWatched || noInstall, "baitRead")
	return report, err
}

// Egress returns the log of a box that has an allowlist, running or not.
func (b *Box) Egress(ctx context.Context) (EgressLog, error) {
	logger, err := capability[sandbox.EgressLogger](b, "an allowlist")
	if err != nil {
		return EgressLog{}, err
	}
	return logger.Egress(ctx, b.ID)
}

package sandbox

// InstallPlan is what a Create would install. No list is nil.
type InstallPlan struct {
	Builder    string    `json:"builder"`
	Stacks     []string  `json:"stacks"`
	Runtimes   []Runtime `json:"runtimes"`
	BaseOrigin string    `json:"baseOrigin"`
	Base       string    `json:"base"`
	Install    []Step    `json:"install"`
	Files      []string  `json:"files"` // those in the cache key
	Image      string    `json:"image"` // empty until the base is pulled
	Hit        bool      `json:"hit"`   // the image is in the cache
	Notes      []string  `json:"notes"`
	Tests      []Suite   `json:"tests"`
	SpareTests []Suite   `json:"spareTests"` // run only for what Tests leave
	Packages   []string  `json:"packages"`   // system packages
	Services   []string  `json:"services"`   // the images that FindServices would start
	// Decisions say where each choice came from that is no runtime, no test command and no default.
	Decisions []Decision `json:"decisions"`
	// Miss says why there is no Hit, such as which of the Files has changed.
	Miss string `json:"miss,omitempty"`
	// AsOf is the time, in RFC 3339, as of which the runtimes are chosen and what nothing pins is resolved. Empty is now.
	AsOf string `json:"asOf,omitempty"`
}

// A Decision is one choice in an InstallPlan.
type Decision struct {
	Key   string `json:"key"` // as in a settings file
	Value string `json:"value"`
	From  string `json:"from"` // a file or a flag
}

// Runtime is a toolchain that a box gets.
type Runtime struct {
	Stack   string `json:"stack"`
	Version string `json:"version"`
	From    string `json:"from,omitempty"`    // the file that asks for it; empty for our default
	AtLeast bool   `json:"atLeast,omitempty"` // a newer one would do
	Range   string `json:"range,omitempty"`   // the repository's own wording
}

// Step is one shell script of an InstallPlan.
type Step struct {
	Name   string `json:"name"`
	Dir    string `json:"dir"` // relative to the repository
	Script string `json:"script"`
}

// Suite is the command that runs one project's tests.
type Suite struct {
	Dir     string `json:"dir"`     // relative to the repository
	Command string `json:"command"` // shell text
	From    string `json:"from"`    // the file that it was found from
}

// Contents are what a new box has been given, as in its InstallPlan.
type Contents struct {
	Runtimes []Runtime
	Install  []Step
	Tests    []Suite
}

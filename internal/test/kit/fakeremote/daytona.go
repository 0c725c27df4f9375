package fakeremote

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// DaytonaKey is the only API key that the fake accepts.
const DaytonaKey = "dtn_fake_0123456789"

// pageSize is small, so that any listing needs its cursor.
const pageSize = 2

// Daytona is a fake of that service. A change of state takes a few requests,
// during which another change is a 409.
type Daytona struct {
	Server
	quirks    Quirks
	sandboxes []*Sandbox
}

// Quirks are the documented ways in which the service lets a caller down.
type Quirks struct {
	RestrictedTier bool   // network settings cannot be changed
	DropBlock      bool   // networkBlockAll is not recorded
	LeakyBlock     bool   // it is recorded, and its rules are never installed
	FailStart      bool   // a create is a 400, and leaves a record in error
	ToolboxURL     string // replaces the toolbox's own
}

// A Sandbox is the fake's record of one.
type Sandbox struct {
	ID              string            `json:"id"`
	Name            string            `json:"name"`
	Labels          map[string]string `json:"labels"`
	State           string            `json:"state"`
	DesiredState    string            `json:"desiredState"`
	ErrorReason     string            `json:"errorReason,omitempty"`
	Snapshot        string            `json:"snapshot,omitempty"`
	NetworkBlockAll bool              `json:"networkBlockAll"`
	CPU             int               `json:"cpu"`
	Memory          int               `json:"memory"`
	ToolboxProxyURL string            `json:"toolboxProxyUrl"`
	CreatedAt       time.Time         `json:"createdAt"`
	UpdatedAt       time.Time         `json:"updatedAt"`

	Dockerfile string   `json:"-"`
	RanOnline  []string `json:"-"` // the commands that it ran with egress open

	machine *machine
	pending int // looks left until DesiredState is reached
}

// NewDaytona starts a fake that ends with the test.
func NewDaytona(t testing.TB) *Daytona {
	t.Helper()
	if _, err := exec.LookPath("curl"); err != nil {
		live.Skip(t, "the fake blocks egress with a proxy, and curl is not installed to obey it")
	}
	f := &Daytona{}
	api := http.NewServeMux()
	api.HandleFunc("POST /api/sandbox", f.create)
	api.HandleFunc("GET /api/sandbox", f.list)
	api.HandleFunc("GET /api/sandbox/{x}", f.with(f.get))
	api.HandleFunc("DELETE /api/sandbox/{x}", f.with(f.delete))
	api.HandleFunc("POST /api/sandbox/{x}/start", f.with(f.startSandbox))
	api.HandleFunc("POST /api/sandbox/{x}/stop", f.with(f.stop))
	api.HandleFunc("POST /api/sandbox/{x}/network-settings", f.with(f.network))
	const toolboxRoute = "GET /api/sandbox/{x}/toolbox-proxy-url"
	api.HandleFunc(toolboxRoute, f.with(func(w http.ResponseWriter, _ *http.Request, _ *Sandbox) {
		reply(w, http.StatusOK, object{"url": f.URL + "/toolbox"})
	}))
	api.HandleFunc("POST /toolbox/{x}/process/execute", f.execute)
	api.HandleFunc("POST /toolbox/{x}/files/bulk-upload", f.upload)
	f.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.IsAbs() || r.Method == http.MethodConnect: // a request for a proxy
			panic(http.ErrAbortHandler)
		case r.Header.Get("Authorization") != "Bearer "+DaytonaKey:
			fail(w, http.StatusUnauthorized, "Invalid credentials "+r.Header.Get("Authorization"))
		default:
			api.ServeHTTP(w, r)
		}
	}))
	return f
}

// Env is the environment that points the product at the fake. It makes the fake
// the proxy too, so a request for any other host ends there, unanswered.
func (f *Daytona) Env() []string {
	return []string{
		"DAYTONA_API_URL=" + f.URL + "/api", "DAYTONA_API_KEY=" + DaytonaKey,
		"HTTP_PROXY=" + f.URL, "HTTPS_PROXY=" + f.URL,
	}
}

// SetQuirks changes how the service behaves from now on.
func (f *Daytona) SetQuirks(quirks Quirks) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.quirks = quirks
}

// Sandboxes returns every record, destroyed ones too, oldest first.
func (f *Daytona) Sandboxes() (all []Sandbox) {
	f.Edit(func(s *Sandbox) { all = append(all, *s) })
	return all
}

// Edit changes each record behind the product's back.
func (f *Daytona) Edit(change func(*Sandbox)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sandboxes {
		change(s)
	}
}

// Add makes a started sandbox, as another client would.
func (f *Daytona) Add(name string, labels map[string]string, age time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.add(name, labels)
	s.State, s.DesiredState, s.CreatedAt = "started", "started", time.Now().Add(-age)
}

func (f *Daytona) add(name string, labels map[string]string) *Sandbox {
	s := &Sandbox{
		ID: fmt.Sprintf("00000000-0000-4000-8000-%012d", len(f.sandboxes)), Name: name, Labels: labels,
		ToolboxProxyURL: cmp.Or(f.quirks.ToolboxURL, f.URL+"/toolbox/"), CreatedAt: time.Now(), machine: f.newMachine(),
	}
	f.sandboxes = append(f.sandboxes, s)
	return s
}

// Move begins a change of state.
func (s *Sandbox) Move(through, to string) {
	s.State, s.DesiredState, s.pending, s.UpdatedAt = through, to, 2, time.Now()
	if to != "started" {
		s.machine.halt()
	}
}

// look lets time pass, and reports whether the sandbox still exists.
func (s *Sandbox) look() bool {
	if s.pending > 0 {
		if s.pending--; s.pending == 0 {
			s.State, s.UpdatedAt = s.DesiredState, time.Now()
		}
		if s.State == "destroyed" {
			_ = os.RemoveAll(s.machine.home)
		}
	}
	return s.State != "destroyed"
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"statusCode": status, "error": http.StatusText(status), "message": message})
}

// with finds the sandbox that a route names, and holds the lock.
func (f *Daytona) with(handle func(http.ResponseWriter, *http.Request, *Sandbox)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		x := r.PathValue("x")
		i := slices.IndexFunc(f.sandboxes, func(s *Sandbox) bool { return s.ID == x || s.Name == x })
		if i < 0 || !f.sandboxes[i].look() {
			fail(w, http.StatusNotFound, "Sandbox with ID or name "+x+" not found")
			return
		}
		handle(w, r, f.sandboxes[i])
	}
}

func (f *Daytona) create(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Name, Snapshot, Target                           string
		BuildInfo                                        *struct{ DockerfileContent string }
		Labels                                           map[string]string
		NetworkBlockAll                                  bool
		CPU, Memory                                      int
		AutoStopInterval, AutoDeleteInterval, TTLMinutes int
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch err := decode(r, &body); {
	case err != nil:
		fail(w, http.StatusBadRequest, err.Error())
	case body.BuildInfo != nil && body.Snapshot != "", body.BuildInfo == nil && body.CPU+body.Memory > 0:
		fail(w, http.StatusBadRequest, "Cannot specify a snapshot together with build info or resources")
	case slices.ContainsFunc(f.sandboxes, func(s *Sandbox) bool { return s.Name == body.Name }):
		fail(w, http.StatusConflict, "Sandbox with name "+body.Name+" already exists")
	case f.quirks.FailStart:
		s := f.add(body.Name, body.Labels)
		s.State, s.ErrorReason = "error", "no runner"
		fail(w, http.StatusBadRequest, "Sandbox failed to start: no runner")
	default:
		s := f.add(body.Name, body.Labels)
		s.NetworkBlockAll, s.CPU, s.Memory = body.NetworkBlockAll && !f.quirks.DropBlock, body.CPU, body.Memory
		if body.BuildInfo != nil {
			s.Dockerfile = body.BuildInfo.DockerfileContent
		} else {
			s.Snapshot = cmp.Or(body.Snapshot, "default-snapshot")
		}
		s.Move("creating", "started")
		reply(w, http.StatusOK, s)
	}
}

func (f *Daytona) list(w http.ResponseWriter, r *http.Request) {
	var want map[string]string
	limit, err := strconv.Atoi(cmp.Or(r.FormValue("limit"), "100"))
	badLabels := json.Unmarshal([]byte(cmp.Or(r.FormValue("labels"), "{}")), &want)
	if err != nil || limit < 1 || limit > 200 || badLabels != nil {
		fail(w, http.StatusBadRequest, "invalid query")
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	page, after := []*Sandbox{}, strings.TrimPrefix(r.FormValue("cursor"), "after+/=")
	for _, s := range f.sandboxes {
		match := s.ID > after && s.look()
		for name, value := range want {
			match = match && s.Labels[name] == value
		}
		if match && len(page) == min(limit, pageSize) {
			reply(w, http.StatusOK, object{"items": page, "nextCursor": "after+/=" + page[len(page)-1].ID})
			return
		}
		if match {
			page = append(page, s)
		}
	}
	reply(w, http.StatusOK, object{"items": page, "nextCursor": nil})
}

func (f *Daytona) get(w http.ResponseWriter, _ *http.Request, s *Sandbox) { reply(w, http.StatusOK, s) }

// refused answers for a sandbox whose state allows no start or stop.
func refused(w http.ResponseWriter, s *Sandbox) bool {
	if s.pending > 0 {
		fail(w, http.StatusConflict, "Sandbox state change in progress")
	} else if s.State == "error" {
		fail(w, http.StatusBadRequest, "Sandbox is in an errored state")
	}
	return s.pending > 0 || s.State == "error"
}

func (f *Daytona) startSandbox(w http.ResponseWriter, _ *http.Request, s *Sandbox) {
	if refused(w, s) {
		return
	}
	if s.State != "started" {
		s.Move("starting", "started")
	}
	reply(w, http.StatusOK, s)
}

func (f *Daytona) stop(w http.ResponseWriter, r *http.Request, s *Sandbox) {
	switch {
	case refused(w, s):
	case s.State != "started":
		fail(w, http.StatusBadRequest, "Sandbox is not in a stoppable state")
	case r.FormValue("force") != "true":
		fail(w, http.StatusNotImplemented, "the fake has no graceful stop")
	default:
		s.Move("stopping", "stopped")
		reply(w, http.StatusOK, s)
	}
}

func (f *Daytona) delete(w http.ResponseWriter, _ *http.Request, s *Sandbox) {
	if s.pending > 0 && refused(w, s) {
		return
	}
	s.Name = fmt.Sprintf("DESTROYED_%s_%d", s.Name, time.Now().UnixMilli())
	s.Move("destroying", "destroyed")
}

func (f *Daytona) network(w http.ResponseWriter, r *http.Request, s *Sandbox) {
	var body struct{ NetworkBlockAll bool }
	if decode(r, &body) != nil || f.quirks.RestrictedTier {
		fail(w, http.StatusBadRequest, "Network access is restricted and cannot be overridden at the sandbox level")
		return
	}
	s.NetworkBlockAll = body.NetworkBlockAll
	reply(w, http.StatusOK, s)
}

package fakeremote

import (
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// inToolbox calls use with the lock held, if the sandbox is reachable.
func (f *Daytona) inToolbox(w http.ResponseWriter, r *http.Request, use func(*Sandbox)) {
	f.with(func(w http.ResponseWriter, r *http.Request, s *Sandbox) {
		switch {
		case s.ID != r.PathValue("x"):
			fail(w, http.StatusNotFound, "the toolbox takes an id, not a name")
		case s.State != "started":
			fail(w, http.StatusBadRequest, "bad request: no IP address found. Is the Sandbox started?")
		default:
			use(s)
		}
	})(w, r)
}

// execute writes the command to the stdin of the daemon's favourite shell.
func (f *Daytona) execute(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Command string
		Envs    map[string]string
		Timeout uint32
	}
	if err := decode(r, &body); err != nil || strings.TrimSpace(body.Command) == "" || body.Timeout == 0 {
		fail(w, http.StatusBadRequest, "invalid request body")
		return
	}
	var wait func() (int, string, bool)
	f.inToolbox(w, r, func(s *Sandbox) {
		env := map[string]string{}
		if s.NetworkBlockAll && !f.quirks.LeakyBlock {
			env["http_proxy"], env["https_proxy"] = f.URL, f.URL
		} else {
			s.RanOnline = append(s.RanOnline, body.Command)
		}
		maps.Copy(env, body.Envs)
		cmd := exec.Command(favouriteShell())
		cmd.Stdin = strings.NewReader(body.Command)
		wait = s.machine.begin(cmd, env, float64(body.Timeout))
	})
	if wait == nil {
		return
	}
	if code, output, late := wait(); late {
		fail(w, http.StatusRequestTimeout, "command execution timeout")
	} else {
		reply(w, http.StatusOK, object{"exitCode": code, "result": output})
	}
}

func favouriteShell() string {
	for _, name := range []string{"zsh", "bash"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return "sh"
}

func (f *Daytona) upload(w http.ResponseWriter, r *http.Request) {
	form, err := r.MultipartReader()
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	f.inToolbox(w, r, func(s *Sandbox) {
		path := strings.TrimSpace(string(nextPart(form, "files[0].path")))
		data := nextPart(form, "files[0].file")
		if data == nil || !strings.HasPrefix(filepath.Clean(path), s.machine.home+"/") ||
			os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, data, 0o644) != nil {
			reply(w, http.StatusBadRequest, object{"errors": []string{"cannot write " + path}})
			return
		}
		reply(w, http.StatusOK, object{"files": []object{{"path": path, "bytes": len(data)}}})
	})
}

// nextPart returns nil unless the form's next part has that name.
func nextPart(form *multipart.Reader, name string) []byte {
	part, err := form.NextPart()
	if err != nil || part.FormName() != name {
		return nil
	}
	data, _ := io.ReadAll(part)
	return data
}

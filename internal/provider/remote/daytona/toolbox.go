package daytona

import (
	"bytes"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/remote"
)

// A machine is a started sandbox, and the way in.
type machine struct {
	record
	box remote.Box
}

// A toolbox is the API inside one sandbox.
type toolbox struct {
	client *remote.Client
	url    string
}

// reach finds a sandbox's toolbox. The service chooses the address, and the key
// goes there too, so it is held to the same rule as the user's.
func (p *Provider) reach(ctx context.Context, r record) (machine, error) {
	proxy := struct{ URL string }{r.ToolboxProxyURL}
	if proxy.URL == "" {
		if err := p.call(ctx, http.MethodGet, route(r.ID)+"/toolbox-proxy-url", nil, &proxy); err != nil {
			return machine{}, err
		}
	}
	base, err := keyURL(proxy.URL)
	if err != nil {
		return machine{}, fmt.Errorf("the toolbox address that Daytona named %w", err)
	}
	t := toolbox{&p.client, base + "/" + url.PathEscape(r.ID)}
	box := remote.Box{ID: r.Labels[container.LabelID], Parent: `"${HOME:-$PWD}"`, Shell: t.execute, Put: t.upload}
	return machine{r, box}, nil
}

func (t toolbox) execute(ctx context.Context, call remote.Call) (string, error) {
	request := struct {
		Command string            `json:"command"`
		Envs    map[string]string `json:"envs,omitempty"`
		Timeout int               `json:"timeout"`
	}{call.Command, call.Env, call.Seconds}
	var reply struct{ Result string }
	err := t.client.JSON(ctx, http.MethodPost, t.url+"/process/execute", request, &reply)
	return reply.Result, err
}

func (t toolbox) upload(ctx context.Context, path string, data []byte) error {
	ctx, cancel := remote.Within(ctx, startTimeout, "an upload to Daytona")
	defer cancel()
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // writes to a buffer cannot fail
	_ = form.WriteField("files[0].path", path)
	file, _ := form.CreateFormFile("files[0].file", "part")
	_, _ = file.Write(data)
	_ = form.Close()
	_, err := t.client.Do(ctx, http.MethodPost, t.url+"/files/bulk-upload", form.FormDataContentType(), body.Bytes())
	return err
}

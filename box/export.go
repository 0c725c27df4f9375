package box

import (
	"context"
	"time"

	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Export makes an ordinary image of the box as it is now: its source, dependencies, HOME and
// variables. Nothing of ours confines a container that is started from it.
func (b *Box) Export(ctx context.Context, name string) (Exported, error) {
	exporter, err := capability[sandbox.Exporter](b, "export")
	if err == nil {
		err = image.CheckExportName(name)
	}
	if err != nil {
		return Exported{}, err
	}
	return exporter.Export(ctx, b.ID, name)
}

// Export is Box.Export for a box that is made for it, and removed again.
func (c *Client) Export(ctx context.Context, o CreateOptions, name string) (exported Exported, err error) {
	if _, err = provider.As[sandbox.Exporter](c.providers, o.Provider, "export"); err == nil {
		err = image.CheckExportName(name)
	}
	if err != nil {
		return exported, err
	}
	err = c.Try(ctx, o, time.Hour, func(b *Box) (err error) {
		exported, err = b.Export(ctx, name)
		return err
	})
	return exported, err
}

package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/doctor"
)

// Report is what Doctor found.
type Report struct {
	OK     bool    `json:"ok"` // no check failed, so a Create could work
	Checks []Check `json:"checks"`
}

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"` // "ok", "warn" or "fail"
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Doctor checks that this machine can run boxes. Its only error is a cancel.
func (c *Client) Doctor(ctx context.Context) (Report, error) {
	boxes, err := c.lister("")
	if err != nil {
		return Report{}, err
	}
	report := doctor.Examine(ctx, c.engine, c.images, boxes)
	return Report{OK: report.OK, Checks: convert(report.Checks, func(c doctor.Check) Check {
		return Check{Name: c.Name, Status: string(c.Status), Detail: c.Detail, Fix: c.Fix}
	})}, context.Cause(ctx)
}

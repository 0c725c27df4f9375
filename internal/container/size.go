package container

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

const (
	sizeTimeout = 10 * time.Minute
	sizePause   = 250 * time.Millisecond
)

// VolumeSizes returns the bytes in each volume of the engine, by name, to the
// four digits that docker gives. It reads them all, which can take a while.
func (e *Engine) VolumeSizes(ctx context.Context) (map[string]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, sizeTimeout)
	defer cancel()
	args := []string{"system", "df", "--verbose", "--format", "{{json .Volumes}}"}
	df := dockerexec.Command{Args: args, Timeout: sizeTimeout}
	result := e.Docker.Run(ctx, df)
	for says(result.Err(), "already running") { // an older engine measures for one client at a time
		time.Sleep(sizePause)
		result = e.Docker.Run(ctx, df)
	}
	if err := result.Err(); err != nil {
		return nil, err
	}
	var volumes []struct{ Name, Size string }
	if err := json.Unmarshal(result.Stdout, &volumes); err != nil {
		return nil, fmt.Errorf("reading docker system df: %w", err)
	}
	sizes := make(map[string]int64)
	for _, v := range volumes {
		if size, ok := parseSize(v.Size); ok {
			sizes[v.Name] = size
		}
	}
	return sizes, nil
}

// parseSize reads docker's "12.35kB". For a size that it does not know, docker says "N/A".
func parseSize(text string) (int64, bool) {
	for power, unit := range []string{"B", "kB", "MB", "GB", "TB", "PB"} {
		if n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64); err == nil && n >= 0 {
			return int64(math.Round(n * math.Pow(1000, float64(power)))), true
		}
	}
	return 0, false
}

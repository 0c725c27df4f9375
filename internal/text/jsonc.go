package text

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// StandardJSON takes the comments and trailing commas out of JSON as editors
// write it. Its errors show nothing of the text, which may hold secrets.
func StandardJSON(data []byte) ([]byte, error) {
	const maxNesting = 2000 // the parser recurses
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxNesting {
		return data, nil
	}
	plain, err := hujson.Standardize(append(bytes.ToValidUTF8(data, []byte("\uFFFD")), '\n'))
	if err != nil {
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return nil, fmt.Errorf("invalid JSON at %s", place)
	}
	return plain, nil
}

//go:build !linux

package local

import (
	"errors"
	"os"
)

func relayTerminal(_, _ *os.File) (guest *os.File, finish func(), err error) {
	return nil, nil, errors.New("a confined sandbox runs only on Linux")
}

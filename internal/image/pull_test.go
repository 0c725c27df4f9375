package image

import "testing"

func TestAMissingImageIsToldFromAnUnreachableRegistry(t *testing.T) {
	for message, missing := range map[string]bool{
		"manifest for node:99 not found: manifest unknown":                                      true,
		"no matching manifest for linux/arm64/v8 in the manifest list entries":                  true,
		`failed to do request: Head "https://r.test/v2/node/manifests/22": dial tcp: timed out`: false,
	} {
		if noSuchImage().MatchString(message) != missing {
			t.Errorf("%q: want %v", message, missing)
		}
	}
}

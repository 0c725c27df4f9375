package kept

import _ "embed"

// Shield is a script that puts back the user's files that a workflow's preparing steps replace or
// remove. Its argument is "save" before such steps, "compare" after them, and "restore" after the tests.
//
//go:embed shield.sh
var Shield string

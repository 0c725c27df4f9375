# Reads where a package's tests are declared, and then its verbose output. Writes records
# to report, and unless the output was shown, prints it as it is without -v.
function record(kind, file, line, ms, name, message) {
	gsub(/\t/, " ", message)
	sub(/^ +/, "", message)
	gsub(/\n    /, "\n", message)
	gsub(/\n/, "\v", message)
	printf "%s\t%s\t%s\t%s\t%s\t%s\n", kind, file, line, ms, name, substr(message, 1, 4096) >>report
}

function result(kind, name, ms, message,    top, at) {
	top = name
	sub(/\/.*/, "", top)
	split((kind == "failed" && (name in logged)) ? logged[name] : declared[top], at, ":")
	record(kind, at[1], at[2], ms, name, kind == "passed" ? "" : message)
	delete logs[name]
	delete logged[name]
}

# A failure is held, since a panic's text comes after it.
function release(    i) {
	for (i = 1; i <= held; i++) result("failed", heldName[i], heldMs[i], logs[heldName[i]] crash)
	held = 0
}

function show(text) { if (!shown) printf "%s", text }

function showFailure(name, line,    text, parent) {
	text = line "\n" logs[name] below[name]
	delete below[name]
	parent = name
	while (sub(/\/[^\/]*$/, "", parent)) if (parent in running) {
		gsub(/\n/, "\n    ", text)
		below[parent] = below[parent] "    " substr(text, 1, length(text) - 4)
		return
	}
	show(text)
}

FILENAME == ARGV[1] {
	split($0, part, ":")
	name = part[3]
	sub(/^func /, "", name)
	sub(/\(.*/, "", name)
	declared[name] = part[1] ":" part[2]
	sources[substr(part[1], 3)] = 1
	next
}

{
	line = $0
	own = !framed
	if ((i = index(line, "\026")) && (framed || substr(line, i + 1) ~ /^(=== |PASS$|FAIL$)/)) {
		show(substr(line, 1, i - 1))
		line = substr(line, i + 1)
		own = framed = 1
	}
	if (framed) gsub(/[\016\017]/, "", line)
}

own && line ~ /^=== (RUN|PAUSE|CONT|NAME|ATTR|ARTIFACTS)( |$)/ {
	split(line, part, " ")
	current = part[3]
	if (part[2] == "RUN") {
		release()
		running[current]++
	}
	if (part[2] == "PAUSE") paused[current] = 1
	if (part[2] == "CONT") delete paused[current]
	next
}

own && match(line, /--- (PASS|FAIL|SKIP): [^ ]+ \([0-9.]+s\)$/) {
	text = substr(line, RSTART)
	split(text, part, " ")
	name = part[3]
	if (name in running) {
		if (!--running[name]) delete running[name]
		ms = substr(part[4], 2) * 1000
		if (part[2] != "FAIL:") result(part[2] == "PASS:" ? "passed" : "skipped", name, ms, logs[name])
		# Without marks, a failure in a binary that succeeds was only printed by a test.
		else if (framed || code || !shown) {
			showFailure(name, text)
			heldName[++held] = current = name
			heldMs[held] = ms
			failures++
		}
		next
	}
}

own && line ~ /^(PASS|FAIL)$/ { current = "" }

(current in running) && line ~ /^    / && !crash {
	if (!shown || length(logs[current]) < 4096) logs[current] = logs[current] line "\n"
	split(substr(line, 5), part, ":")
	if ((part[1] in sources) && part[2] ~ /^[0-9]+$/) logged[current] = part[1] ":" part[2]
	next
}

{
	show(line "\n")
	if (crash ? length(crash) < 2048 : line ~ /^(panic|fatal error): / && code) crash = crash line "\n"
	else if (held && current ~ /^Example/ && length(logs[current]) < 4096) logs[current] = logs[current] line "\n"
	if (crash && held && !placed && match(line, /[^\/]+_test\.go:[0-9]+/)) {
		split(substr(line, RSTART, RLENGTH), part, ":")
		if (part[1] in sources) placed = logged[heldName[1]] = part[1] ":" part[2]
	}
	if (line != "" && line !~ /^(PASS|FAIL)$/) last = line
}

END {
	panicked = held && crash
	release()
	for (name in below) show(below[name])
	for (name in running) if (!(name in paused) && !panicked && (code || framed)) {
		result("failed", name, "", "the test did not finish\n" (crash ? crash : last))
		failures++
	}
	if (code && !failures) record("broken", "", "", "", "the test binary", crash ? crash : last)
	record("end", "", "", "", "", "")
}

# clone_url clones $url into the current, empty directory, and prints the commit. Nothing
# of the repository runs: there is no template, so no hook, and no config that
# could define a filter. The exit codes from 80 up are read by Cloner.Result.
#
# Given: url ref is_name depth host https_origin user password owners ssh_key known_hosts max_bytes max_files

unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS GIT_CONFIG_GLOBAL \
	GIT_TEMPLATE_DIR GIT_ASKPASS SSH_ASKPASS SSH_AUTH_SOCK GIT_SSH GIT_SSL_NO_VERIFY GIT_TRACE \
	GIT_TRACE_CURL GIT_CURL_VERBOSE XDG_CONFIG_HOME CDPATH
export HOME="$CA_SANDBOX_TMP" GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 GIT_TERMINAL_PROMPT=0 \
	GIT_ALLOW_PROTOCOL=https:ssh GIT_LITERAL_PATHSPECS=1 LC_ALL=C
tmp=$CA_SANDBOX_TMP
command -v git >/dev/null || exit 84

# fail CODE DETAIL
fail() {
	printf 'ca-sandbox-detail: %s\n' "$2" >&2
	exit "$1"
}

# give_up CODE names the latest submodule last, since only the log's end is kept.
give_up() {
	[ ! -f "$tmp/submodule" ] || printf 'ca-sandbox-submodule: %s\n' "$(cat "$tmp/submodule")" >&2
	exit "$1"
}

note() { printf 'note %s\n' "$1"; }

# One pack for each fetch, so that a limit on a file's size bounds the download.
printf '%s\n' '[transfer]' 'unpackLimit = 1' '[gc]' 'auto = 0' '[maintenance]' 'auto = false' \
	'[fetch]' 'recurseSubmodules = false' '[pack]' 'threads = 2' >"$HOME/.gitconfig" || exit

# git asks this helper only for the one origin, also after a redirect.
if [ -n "$password" ]; then
	export CA_SANDBOX_GIT_LOGIN="username=$user
password=$password
"
	cat >>"$HOME/.gitconfig" <<-END || exit
		[credential "$https_origin"]
		helper = "!f() { printf %s \\"\$CA_SANDBOX_GIT_LOGIN\\"; }; f"
	END
fi

# owner_of URL prints the folder at the top of its path: a user, a group or an organization.
owner_of() { printf '%s\n' "$1" | sed -E 's,^([a-z]+://[^/]*|[^/:]*:)/*,,; s,[^/]*/*$,,; s,/.*,,' | tr A-Z a-z; }
named_url=$url named_owner=$(owner_of "$url")

# is_owned URL tells whether it may have the token. Otherwise a stranger's repository could name
# any that the token reads as its submodule, and so bring that into its box.
is_owned() {
	case $named_url$1 in */..* | *%2[eEfF]* | *%5[cC]* | *[\\,]*) return 1 ;; esac
	[ -n "$named_owner" ] || return 0 # a server with repositories at its top has no owners
	case ,$named_owner,$owners in *",$(owner_of "$1"),"*) ;; *) return 1 ;; esac
}

if [ -n "$ssh_key" ]; then
	(umask 077 && printf '%s' "$ssh_key" >"$tmp/key") || exit
elif [ -n "$https_origin" ]; then
	# Submodules often name their own server by ssh, which needs a key even for a public one.
	printf '[url "%s/"]\ninsteadOf = "git@%s:"\ninsteadOf = "ssh://git@%s/"\n' \
		"$https_origin" "$host" "$host" >>"$HOME/.gitconfig"
fi
printf '%s\n' "$known_hosts" >"$tmp/known_hosts"
ssh_host=${host#\[}
printf '%s\n' ${CA_SANDBOX_PIPE:+"ProxyCommand $CA_SANDBOX_PIPE '%h' %p"} \
	'BatchMode yes' 'StrictHostKeyChecking yes' 'CheckHostIP no' 'UpdateHostKeys no' \
	'IdentitiesOnly yes' 'ConnectTimeout 30' "UserKnownHostsFile \"$tmp/known_hosts\"" \
	"Match host ${ssh_host%\]}" "IdentityFile \"$tmp/key\"" "Match !host ${ssh_host%\]}" 'PubkeyAuthentication no' \
	>"$tmp/ssh_config"
# shellcheck disable=SC2016 # git expands it.
export GIT_SSH_COMMAND='ssh -F "$CA_SANDBOX_TMP/ssh_config"' GIT_SSH_VARIANT=ssh

# What is left of the limits is in a file, because submodules run in subshells.
echo "$max_bytes $max_files" >"$tmp/left"

# download ARGS runs git with its output shown and kept, under the byte limit.
download() {
	read -r bytes files <"$tmp/left"
	{
		(trap '' XFSZ; ulimit -f $((bytes / 512 + 1)) 2>/dev/null; exec git "$@") 2>&1
		echo $? >"$tmp/status"
	} | tee "$tmp/log" >&2
	read -r status <"$tmp/status"
	[ "$status" != 0 ] || return 0
	if said 'write error: File too large'; then exit 82; fi
	return 1
}

said() { grep -q -e "$1" "$tmp/log"; }

clone() {
	download clone --progress --no-checkout --template= ${depth:+"--depth=$depth"} "$@" . && return
	said 'does not support shallow' && depth= && clone "$@"
}

fetch() { download fetch --progress "$@"; }

resolve() { commit=$(git rev-parse --quiet --verify "$1^{commit}"); }

# fetch_commit REF detaches HEAD at what is neither a branch nor a tag: a commit,
# or a full ref. A server may not offer a commit by name, and none offers it by a prefix.
fetch_commit() {
	case $1 in *[!0-9a-fA-F]*) hex= ;; *) hex=yes ;; esac
	if [ -n "$hex" ] && resolve "$1"; then
		:
	elif fetch ${depth:+"--depth=$depth"} origin "$1"; then
		resolve FETCH_HEAD || return 80
	elif [ -n "$hex" ]; then
		[ -f .git/shallow ] && all=--unshallow || all=
		fetch $all --tags origin '+refs/heads/*:refs/remotes/origin/*' || exit
		resolve "$1" || return 80
	else
		said "couldn't find remote ref" && return 80
		exit 1
	fi
	git update-ref --no-deref HEAD "$commit"
}

# check_size ends the script unless HEAD's files fit in the limits. A small pack can
# hold a vast tree, so they are counted before any is written, and only as far as the limit.
check_size() {
	read -r bytes files <"$tmp/left"
	git ls-tree -r -t -l HEAD | awk -v bytes="$bytes" -v files="$files" -v history="$(du -sk .git)" '
		BEGIN { bytes -= history * 1024 }
		{ bytes -= $4; files-- }
		bytes < 0 { code = 82; exit }
		files < 0 { code = 83; exit }
		END { printf "%.0f %.0f\n", bytes, files; exit code }' >"$tmp/left" || exit
}

check_out() {
	check_size
	git read-tree --reset -u HEAD || exit
	inspect_attributes
	[ ! -f .gitmodules ] || submodules "$1"
}

# Some attributes make a file's bytes differ from the index's.
inspect_attributes() {
	GIT_LITERAL_PATHSPECS=0 git grep -a -h --cached -e '^[^#]' -- ':(glob)**/.gitattributes' >"$tmp/log" || return 0
	if said crlf || said ident || said working-tree-encoding; then : >"$tmp/inexact"; fi
	if said filter=lfs; then note 'Git LFS files are left as pointers'; fi
}

# submodules PREFIX clones each submodule as a repository in its own right, so
# that the same checks and limits hold, and its name decides no path.
submodules() {
	: >"$tmp/inexact"
	git config --blob HEAD:.gitmodules --name-only --get-regexp '^submodule\..*\.path$' | while IFS= read -r key; do
		(submodule "$1" "${key%.path}") </dev/null || exit
	done || exit
}

submodule() {
	path=$(git config --blob HEAD:.gitmodules "$2.path")
	case $(git ls-tree HEAD -- "$path" 2>/dev/null) in "160000 "*) ;; *) return 0 ;; esac
	[ "$(git config --blob HEAD:.gitmodules "$2.update")" != none ] && [ ! -e "./$path/.git" ] || return 0
	[ "${nesting:=0}" -lt 10 ] || exit 85
	nesting=$((nesting + 1))
	printf '%s\n' "$1$path" >"$tmp/submodule"
	wanted=$(git rev-parse "HEAD:$path") || exit
	# This resolves a relative URL. git itself drops one that looks like a flag.
	git submodule --quiet init -- "$path" >&2 && url=$(git config "$2.url") ||
		fail 81 "$(git config --blob HEAD:.gitmodules "$2.url")"
	allowed "$url" || fail 81 "$url"
	is_owned "$url" || unset CA_SANDBOX_GIT_LOGIN # also for this one's submodules
	expected=$(pwd -P)/$path
	cd -P "./$path" && [ "$PWD" = "$expected" ] || exit
	clone -- "$url" || exit
	fetch_commit "$wanted" || fail $? "$wanted"
	check_out "$1$path/"
}

# allowed URL is Parse's rule.
allowed() {
	case $1 in *[[:space:][:cntrl:]]*) return 1 ;; esac
	host_pattern='(\[[0-9a-fA-F:.]+\]|[[:alnum:]_][[:alnum:]_.-]*)'
	printf '%s\n' "$1" | grep -Eq \
		-e "^(https://([^/?#]*@)?|ssh://([[:alnum:]_][[:alnum:]_.+~@-]*@)?)$host_pattern(:[0-9]{1,5})?(/.*)?\$" \
		-e "^[[:alnum:]_][[:alnum:]_.+~-]*@$host_pattern:[^:-]"
}

clone_url() {
	if [ -z "$ref" ]; then
		clone -- "$url" || exit
	elif [ -n "$is_name" ] && clone "--branch=$ref" -- "$url"; then
		:
	elif [ -z "$is_name" ] || said 'not found in upstream'; then
		clone -- "$url" || exit
		fetch_commit "$ref" || exit
	else
		exit 1
	fi

	if resolve HEAD; then
		echo "commit $commit"
		(check_out "") || give_up $?
		# changes.Baseline reads no file if it finds this mark.
		[ -e "$tmp/inexact" ] || : >.git/ca-sandbox-exact
	else
		note "the repository's default branch has no commits; --ref names another"
	fi
}

_sandbox() {
	local line words
	# Not COMP_WORDS, which bash also splits at ':' and '='.
	read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
	[[ ${COMP_LINE:COMP_POINT-1:1} != [[:space:]] ]] || words+=("")
	COMPREPLY=()
	while IFS= read -r line; do
		if [[ $line == :files ]]; then
			compopt -o default 2>/dev/null
		else
			COMPREPLY+=("$line")
		fi
	done < <(sandbox completion bash -- "${words[@]:1}" 2>/dev/null)
}
complete -F _sandbox sandbox

#compdef sandbox
_sandbox() {
	local -a offers
	offers=(${(f)"$(sandbox completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if [[ $offers == :files ]]; then
		_files
	else
		compadd -a offers
	fi
}
if [[ $funcstack[1] == _sandbox ]]; then
	_sandbox
else
	(($+functions[compdef])) || { autoload -Uz compinit && compinit }
	compdef _sandbox sandbox
fi

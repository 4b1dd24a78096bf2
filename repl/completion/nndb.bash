# shellcheck shell=bash
# Completion of nndb's command line for bash.

_nndb_commands() {
	"$1" --no-init --json -c help 2>/dev/null | grep -o '{"name": "[a-z-]*", "summary": "[^{]*"topic"' |
		cut -d'"' -f4
}

_nndb() {
	local word=$2 previous=$3 choices

	# Bash makes a word of the = in --color=auto.
	if [[ $word == = ]]; then
		word=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	case $previous in
	-c | --command) choices=$(_nndb_commands "$1") ;;
	--color) choices='auto always never' ;;
	-D | --method)
		compopt +o default
		return
		;;
	*)
		# With no choices, bash completes file names.
		[[ $word == -* ]] || return 0
		choices=$("$1" --help | grep '^  *-' | grep -o -- '--[a-z-]*')
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _nndb nndb

# Completion for ringside(1) in bash. It needs no other package.
# shellcheck shell=bash
#
# The build appends `_ringside_look_up COMMAND`, which sets `commands`, `operands` (their kind) and
# `options` (for each, the kind of its value and any choices; nothing if it takes no value).

_ringside_offer() {
	mapfile -t COMPREPLY < <(compgen "$@")
}

# _ringside_complete TYPED KIND [CHOICE...]
_ringside_complete() {
	local typed=$1 kind=$2 processes
	shift 2
	case $kind in
	choice) _ringside_offer -W "$*" -- "$typed" ;;
	list) _ringside_offer -P "${typed%"${typed##*,}"}" -W "$*" -- "${typed##*,}" ;;
	file) compopt -o default ;;
	folder) compopt -o dirnames ;;
	pid)
		processes=(/proc/[0-9]*)
		_ringside_offer -W "${processes[*]##*/}" -- "$typed"
		;;
	esac
}

# The words from the given one on are another command line.
_ringside_complete_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)); then
		compopt -o filenames
		_ringside_offer -c -- "${COMP_WORDS[COMP_CWORD]}"
	else
		compopt -o default
	fi
}

_ringside() {
	local typed=$2 commands operands at word rest=$COMP_LINE is_joined
	local value='' awaits_value='' options_ended=''
	local -A options
	_ringside_look_up "${COMP_WORDS[1]}"
	if ((COMP_CWORD == 1)); then
		_ringside_offer -W "$commands help --help --version" -- "$typed"
		return
	elif [[ ${COMP_WORDS[1]} == help ]]; then
		((COMP_CWORD > 2)) || _ringside_offer -W "$commands" -- "$typed"
		return
	fi

	# bash also splits at = and :, so only a word after a space starts an argument.
	rest=${rest#*"${COMP_WORDS[0]}"*"${COMP_WORDS[1]}"}
	for ((at = 2; at <= COMP_CWORD; at++)); do
		word=${COMP_WORDS[at]}
		[[ $rest == [[:blank:]]* ]] && is_joined='' || is_joined=yes
		rest=${rest#*"$word"}
		if [[ $is_joined || $awaits_value ]]; then
			awaits_value=''
			continue
		fi
		value=''
		if [[ $options_ended || $word != -* ]]; then
			if [[ ${operands-} == command ]]; then
				_ringside_complete_command "$at"
				return
			fi
		elif ((at == COMP_CWORD)); then
			_ringside_offer -W "${!options[*]}" -- "$typed"
			return
		elif [[ $word == -- ]]; then
			options_ended=yes
		else
			value=${options[$word]-}
			awaits_value=$value
		fi
	done
	# shellcheck disable=SC2086 # The kind and its choices are separate words.
	_ringside_complete "$typed" ${value:-${operands-}}
}

complete -F _ringside ringside

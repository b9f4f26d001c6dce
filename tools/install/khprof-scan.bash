# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for khprof-scan(1), with bash-completion.

_khprof_scan() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split

	_init_completion -s || return
	if [[ $prev == -j || $prev == --jobs ]]; then
		return
	elif [[ $cur == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W '--help --jobs --name-jobs' -- "$cur")
	else
		_filedir
	fi
}

complete -F _khprof_scan khprof-scan

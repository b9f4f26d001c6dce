# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for khprof-dump(1), with bash-completion.

_khprof_dump_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# The last item of a list with commas.
_khprof_dump_offer_item() {
	mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" -W "$*" -- "${cur##*,}")
}

_khprof_dump_offer_runs() {
	_khprof_dump_offer "$(khprof-dump list 2>/dev/null | grep -oE '^ *[0-9a-f]{12}\b')" "$@"
}

# Prints a command's options. Those that end in "=" take a value.
_khprof_dump_options() {
	local run='--all --detail= --hardware-counters --labels= --max-events= --timeline --view='
	local profile='--frequency= --max-stacks= --profile= --reveal= --stack-bytes='

	echo --help
	case $1 in
	show) echo --all --format= --label= --output= --program= --run= --stage= --thread= --view= ;;
	record)
		echo "$run $profile" --allow-experiments --cpu-clock --fail-above= --format= \
			--heap-interval= --heap-sample= --heap-spans= --max-repeats= --no-module \
			--output= --repeat= --source= --warmup=
		;;
	compare) echo --all --fail-above= --format= --margin= --output= ;;
	predict) echo --for= --format= --output= --progress= --repeat= --run= --speedup= --stage= ;;
	attach) echo "$run $profile" --duration= --format= --output= ;;
	list) echo --format= --run= ;;
	discard) echo --all ;;
	top) echo --count= --interval= --run= ;;
	watch)
		echo "$profile" --application= --count= --credentials= --dir= --every= --format= \
			--interval= --keep= --label= --max-age= --output= --push-buffer= \
			--push-interval= --push-samples= --pyroscope= --run= --tenant=
		;;
	esac
}

_khprof_dump_takes_value() {
	[[ $1 == -o || " $options " == *[[:space:]]"$1="* ]]
}

# COMMAND OPTION
_khprof_dump_value() {
	case "$1 $2" in
	"compare --format" | "predict --format") _khprof_dump_offer text markdown json html ;;
	"list --format") _khprof_dump_offer text json ;;
	"watch --format") _khprof_dump_offer json prometheus ;;
	*" --format")
		_khprof_dump_offer text markdown json trace html pprof folded prometheus \
			keyhog-v1 keyhog-v2
		;;
	"record --profile") _khprof_dump_offer_item cpu offcpu locks syscalls heap ;;
	"attach --profile") _khprof_dump_offer_item cpu offcpu locks syscalls ;;
	"watch --profile") _khprof_dump_offer_item cpu offcpu ;;
	*" --view")
		_khprof_dump_offer cpu offcpu wall locks parked syscalls allocated live stages
		;;
	"watch --reveal") _khprof_dump_offer_item sources ;;
	*" --reveal") _khprof_dump_offer_item commands files peers sources ;;
	"record --source") _khprof_dump_offer tracepoints perf procfs ;;
	"record --repeat") _khprof_dump_offer auto ;;
	*" --detail") _khprof_dump_offer basic io ;;
	*" --run") _khprof_dump_offer_runs ;;
	*" --dir") _filedir -d ;;
	*" -o" | *" --output" | *" --credentials") _filedir ;;
	esac
}

# Hands over to the completion of the command that is to be run, if the cursor is in it.
# It counts in COMP_WORDS, where "=" and ":" are words by themselves.
_khprof_dump_recorded_command() {
	local i word start=0

	for ((i = 2; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if ((start)); then
			[[ $word != --versus ]] || start=$((i + 1))
		elif [[ $word == -- ]]; then
			start=$((i + 1))
		elif [[ $word != [-=:]* && ${COMP_WORDS[i - 1]} != [=:] ]] &&
			! _khprof_dump_takes_value "${COMP_WORDS[i - 1]}"; then
			start=$i
		fi
	done
	((start)) || return 1
	_command_offset "$start"
	return 0
}

_khprof_dump() {
	local cur prev words cword split command options

	_init_completion -s || return
	if ((cword == 1)) && [[ $cur != -* && $split != true ]]; then
		_khprof_dump_offer show record compare predict attach list discard top watch doctor
		return
	fi
	command=${words[1]}
	[[ $command != -* ]] || command=show
	options=$(_khprof_dump_options "$command")
	((cword > 1)) || options+=" --version"

	if [[ $command == record || $command == predict ]] && _khprof_dump_recorded_command; then
		return
	elif [[ $split == true ]] || _khprof_dump_takes_value "$prev"; then
		_khprof_dump_value "$command" "$prev"
	elif [[ $cur == -* ]]; then
		_khprof_dump_offer "${options//=/}"
	else
		case $command in
		show | compare) _filedir ;;
		record | predict) _command_offset "$COMP_CWORD" ;;
		attach) _pids ;;
		discard) _khprof_dump_offer_runs --all ;;
		esac
	fi
}

complete -F _khprof_dump khprof-dump

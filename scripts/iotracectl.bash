# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for iotracectl. Subcommands, flags, fields and disks come from the tool itself.

# Offers those of the words $2 that begin with $1, each after the prefix $3.
_iotracectl_offer() {
	local word words

	read -rd '' -a words <<<"$2"
	for word in "${words[@]}"; do
		[[ $word != "$1"* ]] || COMPREPLY+=("${3:-}$word")
	done
}

# The same for the last item of a list with commas.
_iotracectl_offer_item() {
	local item=${1##*[,+]}

	_iotracectl_offer "$item" "$2" "${1%"$item"}"
}

_iotracectl_files() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

# Completes $3 as the value of the flag whose line in the help of the tool $1 is $2.
_iotracectl_value() {
	local tool=$1 typed=$3 value about

	read -r _ value about <<<"--${2#*--}"
	case $2 in
	*' --fields '*)
		# The refusal of a field lists them all.
		_iotracectl_offer_item "$typed" \
			"$("$tool" replay --fields '?' 2>&1 | sed 's/.*there are //; s/,//g')"
		return
		;;
	*' --op '*)
		_iotracectl_offer_item "$typed" 'read write flush discard write_zeroes passthrough'
		return
		;;
	esac
	case $value in
	DISK)
		[[ $typed != [./]* ]] || { _iotracectl_files "$typed"; return; }
		_iotracectl_offer_item "$typed" \
			"all $("$tool" list disks 2>/dev/null | awk 'NR > 1 { print $1 }')"
		;;
	PID | TID) _iotracectl_offer_item "$typed" "$(compgen -G '/proc/[0-9]*' | cut -d/ -f3)" ;;
	FILE | PATH) _iotracectl_files "$typed" ;;
	FORMAT | WHEN | KIND)
		about=${about/ or / }
		_iotracectl_offer "$typed" "${about//,/}"
		;;
	esac
}

# Completes $1 as a command of lua, whose help is $2, or as a fixed word after that.
_iotracectl_lua() {
	local at words=()

	for ((at = 2; at < COMP_CWORD; at++)); do
		case ${COMP_WORDS[at]} in
		-p[0-9]*) ;;
		-* | vm)
			[[ ${COMP_WORDS[at + 1]} != = ]] || ((at++))
			((at++))
			;;
		*) words+=("${COMP_WORDS[at]}") ;;
		esac
	done
	case ${#words[@]}:${words[0]:-} in
	0:)
		_iotracectl_offer "$1" "$(sed '1,/^Commands/d; s/^ *[^ ]* *//' <<<"$2" |
			tr , '\n' | awk '{ print $1 }')"
		;;
	1:bt | 1:lbt) _iotracectl_offer "$1" full ;;
	2:gcpath | 2:lgcpath) _iotracectl_offer "$1" 'str tab func thr udata cdata upval proto tr' ;;
	esac
}

_iotracectl() {
	local tool=${1/#\~\//$HOME/} typed=$2 flag=$3 help line at

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
		_iotracectl_offer "$typed" "--help --version $("$tool" --help 2>/dev/null |
			sed -n '/^Examples/q; s/^  \([a-z]\+\) .*/\1/p')"
		return
	fi
	for ((at = 2; at < COMP_CWORD; at++)); do
		[[ ${COMP_WORDS[at]} == -- ]] || continue
		if ((at + 1 == COMP_CWORD)) && [[ $typed != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$typed")
		else
			_iotracectl_files "$typed"
		fi
		return
	done

	help=$("$tool" help "${COMP_WORDS[1]}" 2>/dev/null) || return
	# Bash splits --flag=value into three words.
	[[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
	if [[ $flag =~ ^--?[a-z][a-z-]*$ ]] &&
		line=$(grep -m1 -E -- "^ +($flag, --[a-z-]+|(-., )?$flag) [A-Z]" <<<"$help"); then
		_iotracectl_value "$tool" "$line" "$typed"
	elif [[ $typed != -* && ${COMP_WORDS[1]} == list ]] && ((COMP_CWORD == 2)); then
		_iotracectl_offer "$typed" "$(sed -n 's/^  iotracectl list \([a-z]\+\).*/\1/p' <<<"$help")"
	elif [[ $typed != -* && ${COMP_WORDS[1]} == lua ]]; then
		_iotracectl_lua "$typed" "$help"
	elif [[ $typed != -* && ${help%%$'\n'*} == *FILE* ]]; then
		_iotracectl_files "$typed"
	else
		_iotracectl_offer "$typed" "$(sed -n 's/^  \(-.,\|   \) \(--[a-z-]\+\).*/\2/p' <<<"$help")"
	fi
}

complete -F _iotracectl iotracectl

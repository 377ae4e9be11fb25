# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for iotracectl. The subcommands, flags and choices come from 'iotracectl --complete',
# and the disks and probes from 'iotracectl list'.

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

# Completes $2 as a value that the tool $1 calls $3, and whose choices, if it has any, are $4.
_iotracectl_value() {
	local tool=$1 typed=$2 choices=$4

	case $3 in
	DISK)
		[[ $typed != [./]* ]] || { _iotracectl_files "$typed"; return; }
		_iotracectl_offer_item "$typed" \
			"all $("$tool" list disks 2>/dev/null | awk 'NR > 1 { print $1 }')"
		;;
	PID | TID) _iotracectl_offer_item "$typed" "$(compgen -G '/proc/[0-9]*' | cut -d/ -f3)" ;;
	FILE | PATH) _iotracectl_files "$typed" ;;
	LIST) _iotracectl_offer_item "$typed" "$choices" ;;
	*) _iotracectl_offer "$typed" "$choices" ;;
	esac
}

# COMP_WORDS is also split at : @ and =, which probes contain. This splits the line as a command
# would get it, but with --flag=value in two. It sets these variables of the caller's:
#   words    all of them, unquoted
#   current  the index of the one that has the cursor
#   before   its part before the cursor
#   quoted   the quote that is open there, if any
_iotracectl_split() {
	local at char word='' quote='' begun=''

	for ((at = 0; at <= ${#COMP_LINE}; at++)); do
		((at != COMP_POINT)) || current=${#words[@]} before=$word quoted=$quote begun=1
		char=${COMP_LINE:at:1}
		if [[ -z $char || -z $quote && ($char == [[:space:]] || $word$char =~ ^--[a-z-]+=$) ]]
		then
			[[ -z $begun ]] || words+=("${word/#\~\//$HOME/}")
			word='' begun=''
			continue
		fi
		begun=1
		case $quote$char in
		\\) word+=${COMP_LINE:++at:1} ;;
		\' | \") quote=$char ;;
		\'\' | \"\") quote='' ;;
		*) word+=$char ;;
		esac
	done
}

# Prints the names that can be traced among those of 'list $2 ...' by the tool $1.
_iotracectl_names() {
	"$1" list "${@:2}" --format json 2>/dev/null |
		sed -nE '/"(traceable":false|coverage":"none")/d
			s/.*"provider":"([^"]*)","name":"([^"]*)".*/\1:\2/p; t
			s/.*"name":"([^"]*)".*/\1/p' | sort -u
}

# Prints the values of the flag $2 that begin with $before, from the line that
# _iotracectl_split read.
_iotracectl_probe_values() {
	local tool=$1 flag=$2 at pid='' program='' name suffix='' list=(funcs) glob=("$before*")
	local files=() file

	if [[ $before == *@* ]]; then
		compgen -f -- "${before#*@}" | while IFS= read -r file; do
			[[ ! -d $file ]] || file+=/
			printf '%s\n' "${before%%@*}@$file"
		done
		return
	fi
	[[ $flag != --usdt && $flag != --span ]] || list=(usdt) glob=()
	for ((at = 2; at < ${#words[@]}; at++)); do
		case ${words[at]} in
		-p | --pid) pid=${words[at + 1]:-} ;;
		-p[0-9]*) pid=${words[at]#-p} ;;
		--usdt | --func) [[ ${words[at + 1]:-} != *@?* ]] || files+=("${words[at + 1]#*@}") ;;
		--)
			program=$(type -P -- "${words[at + 1]:-}")
			break
			;;
		esac
	done
	pid=${pid%%,*}
	[[ -z $pid ]] || program=/proc/$pid/exe

	if [[ ${words[current]} == *@?* ]]; then
		_iotracectl_names "$tool" "${list[@]}" "${words[current]#*@}" "${glob[@]}"
		return
	elif [[ $pid && ${list[0]} == usdt ]]; then
		_iotracectl_names "$tool" usdt --pid "$pid"
	elif [[ $program ]]; then
		_iotracectl_names "$tool" "${list[@]}" "$program" "${glob[@]}"
	fi
	# A name from another flag's file is found only with that file.
	for file in "${files[@]}"; do
		[[ $flag == --no-func ]] || suffix=@$file
		_iotracectl_names "$tool" "${list[@]}" "$file" "${glob[@]}" |
			while IFS= read -r name; do
				printf '%s\n' "$name$suffix"
			done
	done
}

# Fails unless the cursor is in a probe. Bash replaces only $2, the end of what was typed.
_iotracectl_probe() {
	local words=() current=0 before='' quoted='' first='' value kept

	_iotracectl_split
	((current > 2)) && [[ ${words[current - 1]} =~ ^--(usdt|span|func|no-func)$ ]] || return
	kept=${before%"${2//\\/}"}
	# A span's END follows its BEGIN.
	[[ ${words[current - 1]} != --span || $before != *,* ]] ||
		first=${before%,*}, before=${before##*,}
	while IFS= read -r value; do
		[[ $value == "$before"* ]] || continue
		value=$first$value
		value=${value#"$kept"}
		[[ $quoted ]] || printf -v value %q "$value"
		value=${value//\\,/,}
		COMPREPLY+=("$value")
	done < <(_iotracectl_probe_values "$1" "${words[current - 1]}")
	[[ ${COMPREPLY[0]:-} != */ ]] || compopt -o nospace 2>/dev/null || :
}

# Completes $1 as one of the commands $2 of lua, or as a fixed word after that.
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
	0:) _iotracectl_offer "$1" "$2" ;;
	1:bt | 1:lbt) _iotracectl_offer "$1" full ;;
	1:snapshot | [12]:diff) _iotracectl_files "$1" ;;
	2:gcpath | 2:lgcpath) _iotracectl_offer "$1" 'str tab func thr udata cdata upval proto tr' ;;
	esac
}

_iotracectl() {
	local tool=${1/#\~\//$HOME/} typed=$2 flag=$3 at name letter value choices
	local names='' argument='' first_words=''

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
		_iotracectl_offer "$typed" "--help --version $("$tool" --complete 2>/dev/null)"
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

	! _iotracectl_probe "$tool" "$typed" || return 0
	# Bash splits --flag=value into three words.
	[[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
	while read -r name letter value choices; do
		if [[ $name == - ]]; then
			argument=$value first_words=$choices
		elif [[ $value != - && $flag == -?* && ($flag == "$name" || $flag == "$letter") ]]; then
			_iotracectl_value "$tool" "$typed" "$value" "$choices"
			return
		else
			names+=" $name"
		fi
	done < <("$tool" --complete "${COMP_WORDS[1]}" 2>/dev/null)

	if [[ $typed != -* && ${COMP_WORDS[1]} == lua ]]; then
		_iotracectl_lua "$typed" "$first_words"
	elif [[ $typed != -* && $first_words ]] && ((COMP_CWORD == 2)); then
		_iotracectl_offer "$typed" "$first_words"
	elif [[ $typed != -* && $argument == FILE ]]; then
		_iotracectl_files "$typed"
	else
		_iotracectl_offer "$typed" "$names"
	fi
}

complete -F _iotracectl iotracectl

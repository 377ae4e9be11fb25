iotracectl(8)

# NAME

iotracectl - show why programs wait for storage, and which disk I/O was slow

# SYNOPSIS

*iotracectl why* [_FILE_] [_FLAG_...] [\-- _COMMAND_ [_ARG_...]]++
*iotracectl start* [_FLAG_...] [\-- _COMMAND_ [_ARG_...]]++
*iotracectl status*++
*iotracectl stop* [_ID_ | *--all*]++
*iotracectl mark* _TEXT_++
*iotracectl watch* _DIR_ [_FLAG_...]++
*iotracectl snapshot* [_TEXT_]++
*iotracectl incidents* _DIR_...++
*iotracectl top* [_FLAG_...]++
*iotracectl hist* [_FLAG_...]++
*iotracectl view* [_FILE_] [_FLAG_...] [\-- _COMMAND_ [_ARG_...]]++
*iotracectl replay* _FILE_ [_FLAG_...]++
*iotracectl report* _FILE_ [_FLAG_...]++
*iotracectl diff* _BEFORE_ _AFTER_ [_FLAG_...]++
*iotracectl export* _FILE_ *--format* _FORMAT_ [_FLAG_...]++
*iotracectl info* _FILE_ [*--check*]++
*iotracectl list* disks | usdt|funcs (_FILE_ | *--pid* _PID_) [_GLOB_]++
*iotracectl lua* _COMMAND_ (*--pid* _PID_ | *--core* _FILE_) [_ARG_...]++
*iotracectl doctor*++
*iotracectl --version*

# DESCRIPTION

*iotracectl* controls the iotrace kernel module. It prints or records disk
requests, waits for storage, file operations, USDT probes, function calls, spans,
Lua calls and notes, in time order on one clock. *why* and *view* without a _FILE_, *start*, *status*, *stop*, *mark*,
*watch*, *snapshot*, *top*, *hist* and *doctor* need the module, and CAP_SYS_ADMIN in the initial user
namespace. The other subcommands need neither. *why*, *view*, *start*, *watch*, *top*, *hist* and
*doctor* load an installed module; see guide/installing.md.

Data goes to standard output, and messages to standard error. Every subcommand
takes *-h* or *--help*, which lists its flags. Long flags cannot be abbreviated.

A _TIME_ has a unit: ns, us, ms, s, m, h or d, as in 1.5ms. A _SIZE_ is bytes,
or has K, M, G or T, where K is 1024.

This page lists every flag. The manual is in docs/ in the source, and in
share/doc once installed. Names such as probes.md are pages in its folder
reference/.

# SUBCOMMANDS

*why* [_FILE_]
	Says how long threads waited for storage, for which causes, and who made them
	wait. It traces and ends as *start* does, and then prints a verdict. A wait
	that lasts for *--stuck-after* is printed at once. If no tasks are chosen, it
	also ranks the processes that waited most. With a _FILE_ it reads a recording
	that was made by *why -w* or *start --waits*. See why.md.

*start*
	Traces until SIGINT, SIGTERM, SIGHUP, *--duration*, *stop*, or the end of
	_COMMAND_, then drains the buffers and prints a summary. A second signal,
	over a second later, ends the tool at once. However the tool ends, its
	hooks and buffers are removed. See also SLOW AND ABSENT READERS.

	With a _COMMAND_, only its I/O and that of its descendants is shown, and the
	summary says how much they left unwritten in each file. If
	the tool writes JSON, CSV or a recording to standard output, or with
	*--detach*, the command's standard output goes to standard error. If the
	trace ends first, the command keeps running.

*status*
	Shows the module's memory, and each trace with its hooks, probes, counts and
	I/O in flight. It also says why the last few traces ended.

*stop* [_ID_ | *--all*]
	Removes a trace's hooks, then waits up to 15 seconds for its files to be
	complete. Without an _ID_ it acts only if exactly one trace is detached,
	and otherwise lists the traces. With *-a* or *--all* it ends every trace.

*mark* _TEXT_
	Puts a note of up to 1023 bytes into every running trace.

*watch* _DIR_
	Traces I/O and waits as *start* does, but keeps only the recent past, in memory.
	When a trigger fires, it saves that and what follows as one recording in _DIR_,
	logs a verdict, and goes on. See WATCHING and watch.md.

*snapshot* [_TEXT_]
	Makes every running watch save an incident, with _TEXT_ as a note.

*incidents* _DIR_...
	Lists the incidents in those folders, groups them by cause and culprit, and shows
	which hosts stalled together. See watch.md.

*top*, *hist*
	*top* prints a table each second, and *hist* prints histograms of latency.
	With *--func*, *--lua-func*, *--span* or *--usdt*, they are of calls, spans and hits.
	With *--file-ops*, *top* goes by file, and *hist* by the kind of operation.
	See statistics.md.

*view* [_FILE_]
	Shows a recording in the terminal, or else a live trace that can be paused. It
	opens on the verdict and a heat map, and ? lists its keys. Notes that you write
	there go to _FILE_.notes, and the other subcommands then show them. See VIEWING
	and view.md.

*replay* _FILE_
	Prints a recording as the live trace would have. A _FILE_ of - is standard
	input. A file that was cut short is replayed up to the cut, and damaged
	parts are passed over; both are reported. Events of a kind that only a newer
	release knows are skipped, and a message gives their number.

*report* _FILE_
	Summarizes a recording in tables, and points out costly habits among its file
	operations. If the recording has a trigger, the report begins with that. See
	statistics.md and file-ops.md.

*diff* _BEFORE_ _AFTER_
	Says what has changed between two recordings. It matches causes, processes,
	files, disks, functions and stacks by name, ranks them by the waiting time
	gained or lost, tells more I/O from slower I/O, and says when a difference
	is within the noise. Filters apply to both recordings. See diff.md.

*export* _FILE_
	Converts a recording for another tool. See exports.md.

*info* _FILE_
	Says where, when and how a recording was made, what triggered it, and why it
	ended. Of a recording that has an index it reads only that, and so cannot tell
	whether the rest is damaged. With *--check* it reads all of it.

*list* disks
	Shows each disk whose size is not zero, how they stack, and where they are
	mounted.

*list* usdt|funcs
	Shows the USDT probes or the functions of a file, or of a process and its
	libraries. See probes.md.

*lua* _COMMAND_
	Looks inside a LuaJIT or OpenResty process, or its core; see LUA.

*doctor*
	Says whether this machine is ready, and if not, what to do. It runs a
	brief trace with each kind of hook, of a process that reads one block of
	a disk, and says which features showed what they should.

# SOURCES

These flags can be repeated and combined. With none, *start* traces every disk.
_FILE_ is a path or a library's name, in the target's own root; it defaults to the
program of _COMMAND_ or *--pid*, and for *--usdt* its libraries too.

*-d*, *--disk* _DISK_
	sda, /dev/sda, 8:0, a partition, a mapper's name, or all, which includes
	disks that are added later. A live trace also takes a link to a disk, or the
	path of a file, which means the devices of its file system: for an overlay,
	those of all its layers. On a recording it is a filter. See devices.md.

	A volume is followed when it is renamed. If it is removed and another
	device takes its number, a live trace says so and leaves that one out,
	unless it has the mapper's name that was given. On a recording, a kernel's
	name or a number means every device that had it.

*--usdt* _PROVIDER_:_NAME_[@_FILE_]
	USDT probes, by globs. One that matches nothing yet is sought in each file
	that a traced process loads. See values.md.

*--func* _GLOB_[@_FILE_], *--no-func* _GLOB_
	The entries and exits of functions, shown as a flow of calls.

*--span* _BEGIN_,_END_[,argN[=argM]], *--span* _PAIR_[,argN]
	The time from one USDT probe or function to another, which is then treated as a
	call is. Both are on one thread, unless an argument matches them. A _PAIR_ such as
	postgresql:query means query\_\_start and query\_\_done; begin and end, or entry
	and return, will do too. If *--usdt* names both probes of a pair, its spans need
	no flag. See probes.md.

*--lua-func* _FILE_:_LINE_ | [_FILE_:]_NAME_
	The calls of the LuaJIT function that holds that line, or is called by that
	name; \* means every function. See lua.md.

*--lua-locals*
	Add the local variables at each of their returns, and what tables hold.

# DETAIL

*--files*, *--file-ops* and *--waits* trace every disk, unless *--disk* is given.

*--args* _GLOB_=_FORMAT_,..., *--retval* _GLOB_=_FORMAT_
	How to show the values of probes and functions: int, uint, hex, char, str,
	str:argN (a string whose length is argument N), fd (the file behind a
	descriptor), skip, int32, int64 or uint32.

*--auto-args*
	Show the arguments and results of functions by the types in their DWARF.
	See values.md.

*--files*
	Add the columns for each I/O's file to text. JSON, CSV and recordings always
	have the file, and the owner does not depend on this flag. See files.md.

*--file-ops*
	Also trace each open, stat, read, write, sync, truncate, rename and unlink, with
	the I/O and the waits that it holds. An operation is treated as a call is, and is
	named file:read, say. See file-ops.md.

*--waits*
	Also trace each wait: the time that one system call or page fault spends off
	the CPU for storage, with its causes. *start* prints waits among its rows, and
	*top* and *hist* add the waiting time. See why.md and statistics.md.

*--stack*, *--stack-size* _SIZE_
	Add the user stack of each event, unwound from a copy of as much as is in
	use, but at most _SIZE_: by default 256K, and up to 1M. It has the methods of
	Java, and those of Node.js and .NET if they write a perf map. See stacks.md.

*--kernel-stack*
	As *--stack*, and the stack of each I/O and wait begins with the kernel's frames.

*--lua-stack*
	Add the Lua stack of each event.

*--python-stack*
	Add the Python stack of each of those, for CPython 3.11 to 3.15.

*--stuck-after* _TIME_
	Report an I/O that has been held or in flight this long, and a wait that has
	lasted this long; by default 5s, 2s in *why*, and *--slow* in *watch*.

# FILTERS

Filters work the same on a live trace and on a recording. In a live trace they
also limit what *-w* records. All but the last ten, and globs of *--cgroup*, run
in the kernel, unless waits are traced. To be kept, an event must match one value of each filter that
applies to it. An I/O that has several owners or files is kept if one of its
shares is. *--disk*, *--pid*, *--tid*, *--op* and *--container* can be repeated
or take a list with commas; *--comm*, *--cgroup*, *--path* and *--frame* can be repeated.
If *--cgroup*, *--container* or *--path* matches nothing, a message says so at
the start; a recording from a pipe cannot be read ahead for that.

For a wait, the filters of tasks go by the thread that waited, and never by the
culprit. *--path* goes by the file of its call. *--disk* keeps a wait if one of its
parts led to that disk, or if none led to any. *--op*, *--min-lat*, *--min-size*,
*--errors*, *--depth*, *--min-call* and *--where* do not apply to waits, and *why* refuses them.

*-p*, *--pid* _PID_
	Only this process, with its threads and its present and future
	descendants. A live trace takes this and *--tid* as the tool's own PID
	namespace numbers them. Rows, and so recordings, have the host's numbers.

*--no-children*
	Leave out the descendants of *--pid* and _COMMAND_.

*-a*, *--all*
	Show everyone's I/O, despite *--pid* or _COMMAND_. It adds no waits.

*--tid* _TID_
	Only this thread.

*--comm* _GLOB_
	Only threads with such a name, of which the kernel keeps 15 bytes. A
	pattern has \*, ?, [a-z] and [!a-z]; a backslash makes one of those plain.

*--cgroup* _PATH_
	Only tasks in this version 2 cgroup or below it, whether or not its io
	controller is on. The mount point may be left off. _PATH_ may be a glob,
	which matches cgroups that are made later too; one with no slash matches at
	any depth.

*--op* _LIST_
	Only these operations, by name or letter; see *t* under COLUMNS. Of file
	operations, read and write are chosen too, and the others are open, stat, sync,
	truncate, rename and unlink.

*--min-lat* _TIME_
	Only I/O whose whole time, LAT and the time held, is at least this. For an
	I/O that is older than the trace, the time is counted from the trace's start.

*--min-size* _SIZE_
	Only I/O that is at least this large.

*--errors*
	Only I/O and file operations that failed.

*--container* _NAME_
	Only tasks in such a container, also one that starts later. _NAME_ is a glob
	for its name, for its pod's, or for _NAMESPACE_/_POD_[/_NAME_]; or it is the
	start of its ID, with four digits or more. See guide/containers.md.

*--path* _GLOB_
	Only events of a file whose path, or a folder above it, matches. A _GLOB_ with
	no slash is matched against the file's name. The path may go through links,
	bind mounts, overlays or /proc/_PID_/root, may be the one that a container
	sees, and may be a name that the file had before or gets later. In a live
	trace this turns on *--files*. See files.md.

*--frame* _GLOB_
	Only events whose user, Lua or Python stack has such a frame. The _GLOB_ is matched
	against the function's name, and against the whole frame, as in '\*(wal.c:\*'. In a
	live trace this turns on *--stack*, unless *--lua-stack* or *--python-stack* is given.

*--depth* _N_, *--min-call* _TIME_
	Show only _N_ levels of calls, or only the calls, spans and file operations that
	take at least _TIME_. An I/O inside a hidden call is still shown.

*--where* [_GLOB_:]_VALUE_ _OPERATOR_ _OPERAND_
	Only the hits, calls, spans and file operations for which this holds, as in
	'arg2>=4K' or 'open:arg1=/etc/\*'. _VALUE_ is arg1, arg2 and so on, or ret. A number takes =, !=,
	<, <=, > or >=, and a glob the first two. With a _GLOB_ it applies only to such
	names. If it is repeated, all must hold. See values.md.

*--min-wait* _TIME_
	Only waits that were off the CPU at least this long. One that is reported for
	*--stuck-after* is always shown. The trace must have waits.

*--from* _WHEN_, *--to* _WHEN_
	Only this range: +1.5s from the start, -10s from the end of a recording's
	file, 31178.25 on the monotonic clock, or 2026-03-01T12:00:01Z. See
	recordings.md.

*--around* _WHEN_[,_REACH_]
	Only _REACH_, or 5s, on either side of _WHEN_, in a recording. _WHEN_ may be
	*trigger*, for all the time that the recording's trigger lasted. The range goes
	on until the I/Os and waits that began by its end have ended.

# OUTPUT

*--format* text|json|csv
	CSV is for *why*, *start*, *replay*, *report*, *top* and *hist*. For *export* it
	is blktrace, uftrace, chrome or folded.

*-f*, *--fields* _LIST_
	The columns, in any format. If the first list begins with +, it adds to
	the usual ones. A flow of calls takes duration, tid, pid, cpu, time, wall,
	delta, elapsed, task and module.

*-o*, *--output* _FILE_
	Print to _FILE_. It refuses to overwrite a recording or a disk.

	No output may be a file that the command reads or probes, another of its
	outputs, or one that another *iotracectl* is still writing, by any name or
	link. The one exception is *replay* _FILE_ *-w* _FILE_, which keeps the
	original.

*--color* auto|always|never
	With auto, the default, text has colour on a terminal, unless NO_COLOR is
	set or TERM is dumb.

*--strict*
	Exit with 3 if anything was lost: an event, a name, a stack, a sleep, a
	writeback owner, the probes of a file that was written, or file operations that
	were not seen. Lines that were left
	out for a slow reader count too, as does a recording that was cut short.

*--notes* _FILE_
	Merge your notes, or a program's log, into a recording by time. Of a log,
	only what the recording covers is kept. See recordings.md.

*--time-format* _FORMAT_
	How the log of the preceding *--notes* writes its times, as for
	*strptime*(3); %f is a fraction. Before any *--notes*, it is for every file.

*--clock-offset* _TIME_
	Add this, such as +2h or -350ms, to the times of the preceding *--notes*.
	Before any *--notes*, it is for every file.

# STATISTICS

*--by* _KEY_[,_KEY_]
	Group by *disk*, *op*, *process*, *thread*, *comm*, *cgroup*, *container*, *file*,
	*dir*, *ext*, *function*, *caller*, *probe*, an argument such as *arg1*, or *ret*;
	in *report* also by *stack*, which text shows as a tree of callers.
	A span has its row under *function*. *process* goes by the main
	thread's name, and *comm* by each thread's. Two keys, as in
	*--by process,file*, give a row for each pair.
	*--by cause* gives the waiting time by cause, and can be paired; in
	*top* and *hist* it turns on *--waits*. For *export*, it chooses the weight of
	folded stacks: *latency*, *bytes*, *count*, *time*, or *wait* for the waiting time.

*--sort* _COLUMN_, *--limit* _N_
	*--sort* orders a table by that column, largest first, or by name. *--limit*
	shows only its first _N_ rows, and with *--by function* as many of the slowest
	calls. statistics.md lists the columns.

*--interval* _TIME_, *--count* _N_
	*top* and *hist* print once in each _TIME_, and end after _N_ intervals.

*--prometheus* _FILE_
	Makes *hist* keep _FILE_ up to date for node_exporter's textfile collector.

*--html* _FILE_
	Makes *report* write one page with a timeline, flame graphs and its tables. The
	timeline draws I/O and waits for as long as they last, and opens at the trigger.
	For *diff*, the page has both distributions of latency, a differential flame
	graph and the tables.

*--per* second|run
	Makes *diff* compare counts and sums per second, or for the whole recording.
	The default, *auto*, is per run if both are whole runs of the same _COMMAND_.

*--fail-if* _TEST_
	Makes *diff* exit with 4 if _TEST_ holds, and with 5 if it cannot be decided.
	May be repeated. A _TEST_ is *slower*, *changed*, or a limit on the growth of
	*wait*, *ios*, *bytes*, *mean*, *p50*, *p99* or *max*, such as 'wait>20%'. For
	the last four it may be a time, as in 'p99>5ms'. Growth that is within the
	noise passes, with a message.

# TRACING AND RECORDING

*-w*, *--compress* and *--redact* are for *replay* too, which then writes what its
filters keep. *why* takes them too, and always prints its verdict as well.

*-w*, *--write* _FILE_
	Record to _FILE_, with mode 0600, or to standard output for -. An older
	file becomes _FILE_.old, once the trace has begun. If that name is taken,
	its file first moves to _FILE_.old.1, or the next number that is free, with
	a message; nothing is ever deleted. Rows are printed as well only if
	*--format*, *--fields* or *-o* is given. A _FILE_ that is a bare number is
	refused, because blktrace's *-w* takes seconds.

*--compress*, *--redact*
	*--compress* packs the recording with zstd. *--redact* leaves out paths,
	strings, and the names of hosts, containers and pods.

*--max-size* _SIZE_
	Make a size-capped recording, which keeps only the newest data. _SIZE_ is at
	least 1M.

*--stop-on-slow* _TIME_
	Stop just after an I/O, a call, a span or a file operation that takes this long,
	with the time held.
	With *--waits*, also after a wait this long. One that does not end counts when
	it is reported for *--stuck-after*.

*--duration* _TIME_
	Stop after this long. Whole seconds need no unit.

*--detach*
	Print the trace's ID once it runs, and go on in the background, with
	messages going to the system log. It needs *-w* or *-o*.

*--hook* auto|tracepoint|kprobe
	How the block layer is hooked. The default, auto, uses tracepoints if it
	can, and otherwise kprobes.

*--buffer-size* _SIZE_
	The buffer of each CPU, from 4K to 1G. The default is 4M, or 16M with
	*--stack*, and less if the buffers would take over a quarter of the module's
	memory ceiling, or the whole trace over half.

*--table-size* _N_
	How many requests the in-flight table holds, up to 4M. It also
	sizes the tables of owners. The default is 1K for each CPU, from 8K to 256K,
	or less if the trace would then take over half of the memory ceiling.

# VIEWING

*--open* _VIEW_
	Begin with overview, waits, io, flow, processes, files, containers or disks, or
	with in-flight for the I/O that *--at* picks. *--sort* orders a table.

*--at* _TIME_
	Begin with the cursor at the first event from that time on.

Without a _FILE_, *view* takes the sources and details of *start*, and always traces
waits. It keeps as much of the past as *--history* says, or with *-w* all of it.

# WATCHING

*--on* _LIST_
	Only these triggers: io, wait, call, error and pressure. By default all are on.

*--slow* _TIME_, *--pressure* _PERCENT_
	An I/O, wait, call or span this slow is a trigger, and so is this much full
	I/O pressure over 5 seconds. The defaults are 1s and 60.

*--before* _TIME_, *--after* _TIME_
	An incident begins this long before its first event, and is over after this long
	with no trigger. The defaults are 30s and 10s.

*--history* _SIZE_, *--max-size* _SIZE_
	The memory for the recent past, and the room for incidents in _DIR_, from which
	the least severe go first. The defaults are 64M and 1G.

*--exec* _PROGRAM_
	Run _PROGRAM_ with the path of each incident as its one argument, and no shell.

*--prometheus* _FILE_
	Count the incidents in _FILE_, for node_exporter's textfile collector.

# SLOW AND ABSENT READERS

In *why*, *start*, *top* and *hist*, the hooks are removed at *--duration*, *--to*
or *--count*, on a signal, or at the end of _COMMAND_, even if no output can be
written.

A trace that only prints waits for a slow reader. Events then wait in the
buffers, and those that find no room are lost and counted. The trace ends when
its reader leaves.

With *-w*, *--prometheus* or *--stop-on-slow*, a trace never waits for what it
prints. Once the reader is 16 MiB behind, whole lines are left out. Text has a
line that begins with # in their place, JSON has an *unprinted* object, and their
total goes to standard error.

With *-w* or *--prometheus*, the trace also goes on if the reader leaves, or if
printing fails; a failure is reported at once, and makes the exit status 1. A
terminal that hangs up may send SIGHUP as well, which ends the trace unless it
runs under *nohup*(1).

No trace waits for standard error or the system log. Once they are 1 MiB behind,
messages are left out, and a later one gives their number.

After the trace, the tool waits until its last lines are read. If it has had a
signal, it stops waiting for a pipe or a terminal that accepts nothing for two
seconds, and counts the lines that are left. It always finishes writing a file
or a recording.

# LUA

*lua* reads a LuaJIT 2.1 VM, built with GC64, without the module or debug
symbols. It pauses a process while it reads, and never writes to it. Given
nginx's master, *heap*, *retained*, *snapshot*, *diff* and *memory* go through
every worker, and most other commands name the workers.

*-p*, *--pid* _PID_
	The process to look into. It needs the right to trace that process.

*--core* _FILE_
	A core file from the kernel or *gcore*(1), in place of a process.

vm=_NUMBER_
	Which of several VMs; by default the one that is running, else the first.

limit=_NUMBER_
	How many rows *heap*, *retained* and *diff* print; by default 20.

*iotracectl lua --help* lists the commands, such as *bt*, *val* and *heap*.
*lb*, *lrb*, *linfob* and *ldel* run *start --lua-locals --lua-func*, *status* and *stop*, and need the module.
lua.md describes each, with its arguments, its JSON keys and its limits.

# COLUMNS

Each has a name, and a key for JSON and CSV; *--fields* takes either. Text shows
milliseconds, with moments counted from the trace's start. JSON and CSV have
nanoseconds, with moments in CLOCK_MONOTONIC.

[[ Name
:[ Key
:< Meaning
|  *time*
:  *end_ns*
:  the request's completion
|  *start*
:  *start_ns*
:  its creation
|  *wall*
:  wall
:  the completion, as the traced machine's local time
|  *disk*
:  disk
:  the kernel's name for the whole disk; text shows a partition's name or an alias
|  *id*
:  id
:  its major:minor; *major* and *minor* give the parts
|  *comm*
:  comm
:  the name of its owner, the thread whose action caused it
|  *process*
:  process
:  the name of that thread's main thread
|  *pid*, *tid*
:  pid, tid
:  that thread's process, and its own ID
|  *owner-unknown*
:  *owner_unknown*
:  why it has no owner: before_trace, forgotten, passed_on, interrupt or not_seen
|  *shares*
:  shares
:  if it has several owners or files, the bytes of each
|  *t*
:  *op*
:  the operation
|  *flags*
:  flags
:  any of sync, fua, meta and readahead
|  *sector*
:  sector
:  in 512 bytes, from the start of the whole disk
|  *bytes*
:  bytes
:  its size
|  *held*
:  *held_ns*
:  from submission until creation, as under io.max; left out if 0
|  *que*
:  *queue_ns*
:  from creation until the driver first had it
|  *dev*
:  *device_ns*
:  from then until completion
|  *lat*
:  *latency_ns*
:  from creation until completion
|  *requeues*
:  requeues
:  issues after the first
|  *error*
:  error
:  such as EIO
|  *cgroup*
:  cgroup
:  the path of its owner's cgroup
|  *container*
:  container
:  that cgroup's container, by name, or else by 12 digits of its ID
|  *container-id*
:  *container_id*
:  the whole ID
|  *container-pid*
:  *container_pid*
:  the owner's PID in its own PID namespace
|  *container-file*
:  *container_file*
:  the file's path as the container sees it
|  *pod*, *pod-namespace*
:  pod, *pod_namespace*
:  the container's pod in Kubernetes, and the pod's namespace
|  *cpu*
:  cpu
:  where it completed
|  *partition*
:  partition
:  such as sda2
|  *alias*
:  *disk_alias*
:  device-mapper's name, such as vg-data
|  *stacked*
:  stacked
:  true for a device that is built on others
|  *io-id*
:  *io_id*
:  the number by which rows beneath name it
|  *above-id*, *above-disk*
:  *above_id*, *above_disk*
:  the row that it is a part of, and that row's disk
|  *kernel*
:  *kernel_thread*
:  true if its owner is a kernel thread
|  *file*, *offset*
:  file, offset
:  a path, or [journal], [metadata] or [swap]; the first byte's place in it
|  *deleted*
:  deleted
:  true if the file has been deleted
|  *spans*
:  *spans_files*
:  true if the request also holds data of other files
|  *via*, *submitter*
:  via, submitter
:  writeback, journal or worker, and the task that submitted it for its owner
|  *function*
:  function
:  the innermost traced call
|  *stack*, *lua-stack*, *python-stack*
:  stack, *lua_stack*, *python_stack*
:  the frames, innermost first
|  *coroutine*, *request*
:  coroutine, request
:  the Lua coroutine, and the request of nginx's that it works for
|  *type*
:  type
:  io, usdt, call, span, file, wait, note, stuck or waiting. CSV has rows other than I/O only with this column
|  *event*
:  *text*
:  a note, a hit or call with its values, or a wait with its causes
|  *duration*
:  *duration_ns*
:  of a call or span, as are *depth*, *end* and *module*; or a wait's time off the CPU
|  *syscall*
:  syscall
:  the system call that waited, or that made a file operation
|  *file-op*
:  *file_op*
:  the ID of a file operation, or of the one that holds an I/O or a wait
|  *way*, *direct*, *target*, *ios*
:  way, direct, target, ios
:  those of a file operation; see file-ops.md
|  *cached*, *io-bytes*, *wait*
:  *cached_bytes*, *io_bytes*, *wait_ns*
:  likewise
|  *cause*, *culprit*
:  cause, culprit
:  those of a wait's largest part, which also gives its disk
|  *elapsed*, *delta*
:  *elapsed_ns*
:  since the trace began; in a flow, since the thread's line before
|  *task*
:  task
:  uftrace's name for comm

The operations are read (R), write (W), flush (F), discard (D), write_zeroes
(WZ), passthrough (P), secure_erase (SE), zone_open (ZO), zone_close (ZC),
zone_finish (ZF), zone_append (ZA), zone_reset (ZR), zone_reset_all (ZRA) and
other (O).

Text usually has time, disk, id, comm, pid, t, sector, bytes, que and lat, and a
failed row ends with its error. Unless *--fields* replaces those columns, a row
also ends with what has none, such as the time held, its shares or its container.
Without *--fields*, a hit, a span or a wait has its text in place of the columns from t on,
and *--files* with *--usdt* leaves out id, sector and offset.
JSON and CSV usually have all that the trace
knows of an I/O except wall, id and cpu. Text shows ? for what is unknown, and -
for what does not apply. In both cases JSON leaves out the key, and CSV leaves
the cell empty. In text, a loss is a line that begins with #. With CSV, losses
are only in the summary on standard error.

In text and CSV, control characters and bytes that are not UTF-8 become \\xNN,
and a backslash is doubled. CSV puts ' before what a spreadsheet would take for a
formula. In JSON, bytes that are not UTF-8 become U+FFFD.

# JSON

Each line is one object, and its *type* is one of these. A key that does not
apply is left out, except for those that why.md and file-ops.md say are null.

*header* (why, start, replay)
	The first line: *version*, *kernel*, *processor*, *host*, *start_ns*, *wall_ns*
	(CLOCK_REALTIME at the start), *engine*, and the arrays *command*, *disks*
	and *filters*; *redacted* if it is.

*io* (start, replay)
	The keys under COLUMNS. *flags* is an array. *shares* is an array of objects
	with pid, tid, comm, process, cgroup, file, bytes, via and owner_unknown.

*usdt*, *call*, *span* (start, replay)
	See probes.md.

*file* (start, replay), *habit* (report)
	See file-ops.md.

*wait*, *waiting* (why, start, replay), *waited*, *verdict*, *waiter* (why)
	See why.md.

*note* (start, replay)
	*time_ns*, *text* and *tid*.

*stuck* (start, replay)
	*time_ns*, *age_ns* (with the time held), *still_held* if it has no request
	yet, and what is known of the I/O. See devices.md.

*lost* (why, start, replay)
	*time_ns*, *cpu*, *count* and *cause*, which is buffer_full (raise
	*--buffer-size*), table_full (raise *--table-size*), hook_missed (try the
	other *--hook*), paged_out (a Lua frame), unseen (the disk counted I/O that
	no hook saw; see internals/counting.md), unread, damaged or other. A loss
	that belongs to no single CPU has no *cpu*.

*unprinted* (why, start, top, hist)
	*lines*: how many were left out at this place, for a slow reader.

*summary* (why, start, replay)
	The last line: *events*, which is *ios* + *stacked* (rows left out of the
	totals, since another layer of their stack of devices is in them) + *usdt* + *calls* +
	*spans* + *file_ops* + *waits* + any that were skipped as unknown;
	*filtered*, *hidden* (the part of filtered that had other owners), *lost*,
	*lost_by_cause* (an object), *in_flight*, *stuck*, *from_ns*, *end_ns*,
	*bytes*, *errors*, *p50_ns* and *p99_ns* (within 0.4%), *max_ns*,
	*beneath_errors* and *beneath_max_ns* (of rows that are parts of rows above);
	if any I/O was held, *held*, *held_ns*
	(their sum), *max_held_ns* and *max_whole_ns*; *dirty* (what _COMMAND_ left
	unwritten: *bytes*, the 100 largest *files*, and *other_bytes*);
	*waited_ns* (the sum of the waits), *stalls* (waits that were reported for
	*--stuck-after*), *sleeps_lost* (which may have been parts of waits),
	*context_lost* (names, stacks, forks and marks that found no room),
	*originators_lost* (owners that were forgotten),
	*files_changed* (probed files that were written), *file_ops_unseen* (an array),
	*dropped* (by *--max-size*), and *ended_by* (see watch.md). A recording that was cut short has *truncated*
	in place of in_flight, and lacks the counts of the module's filters.

*info* (info)
	The keys of header and summary, and *format*, *hooks*, *traced*,
	*compressed*, *trigger* and *checked*. If that is true, all of the file was read, and
	there is *damaged_parts* too.

*incident*, *group*, *together* (incidents), *ended* (status)
	See watch.md.

*module*, *trace*, *disk*, *in_flight* (status), *disk* (list disks)
	See devices.md.

*summary* (stop)
	*id*, *output*, *events*, *filtered*, *lost* and *in_flight*. Where they are
	not 0, also *context_lost*, *originators_lost*, *files_changed* and
	*sleeps_lost*.

*check* (doctor)
	*name*, *status* (ok, warn or fail) and *text*.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	The servers from which debug data is fetched; see stacks.md. Without it, the
	network is never used. *sudo*(8) drops it unless it is told not to.

*XDG_STATE_HOME*
	Where *view* keeps the notes that it cannot save beside their recording.

# MODULE PARAMETERS

Both can be changed in /sys/module/iotrace/parameters.

*max_memory_mb*
	The ceiling for all traces together, in MiB; by default 1024. A quarter of
	RAM is the ceiling if that is less.

*skip_hooks*
	Tracepoints and functions that new traces avoid, with commas between.

# EXIT STATUS

The first of these that applies:

[[ 2
:< wrong usage
|  1
:  a failure, or *doctor* found the machine not ready
|  _COMMAND_'s
:  it failed; 128 plus the signal's number if one ended it
|  4
:  a test of *diff --fail-if* failed
|  5
:  a test of *diff --fail-if* could not be decided
|  3
:  with *--strict*, something was lost, a line was left out, or a recording was cut short
|  0
:  success, also if the reader of the output went away

# LIMITS

- The tool's own I/O is filtered out.
- A cgroup whose path is longer than 1023 bytes is shown as unknown, and matches
  no *--cgroup* in a replay.
- At most 16 traces run at once. Each takes up to 256 disks, 63 PIDs, 64 TIDs,
  16 patterns, 16 cgroups, 64 containers and 64 paths.

# EXAMPLES

```
iotracectl why --comm postgres --duration 30
iotracectl start --disk sda
iotracectl start --min-lat 50ms -f +wall,cgroup
iotracectl start --min-lat 50ms --files --stack
iotracectl start -d sda --func 'sqlite3_*@libsqlite3' -- sqlite3 db vacuum
iotracectl start --file-ops --errors -- make
iotracectl top --by container,file
iotracectl watch /var/lib/iotrace --slow 500ms
iotracectl start -w night.iot --detach
iotracectl stop
iotracectl replay night.iot --pid 4211 --format csv -o rows.csv
iotracectl report night.iot --html night.html
iotracectl lua bt full --pid 4211
```

# SEE ALSO

*blktrace*(8), *lsblk*(8), *uftrace*(1), and the manual, which begins at
guide/slow-io.md.

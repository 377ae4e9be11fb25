# SPDX-License-Identifier: GPL-2.0
"""Starts the programs that the test_lua*.py files look into, and runs iotracectl lua on them."""
import atexit
import functools
import json
import os
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import tap

BUILDS = ("luajit", "luajit2")
FIXTURES = tap.TOP / "tests/fixtures/lua"
# Those of sites.lua whose lines may be marked as approximate.
DOUBTFUL_SHAPES = ("by_type", "compared_before")
PATIENCE = 60
PT_LOAD = 1
MACHINE = os.uname().machine
READ = {"x86_64": "0", "aarch64": "63"}[MACHINE]

_scratch = tempfile.TemporaryDirectory(prefix="iotrace-lua-")
atexit.register(_scratch.cleanup)


def scratch():
    return Path(tempfile.mkdtemp(dir=_scratch.name))


@functools.cache
def root(name):
    tap.needs("LuaJIT")
    return Path(subprocess.check_output([tap.TOP / "scripts/luajit.sh", name], text=True).strip())


def library(build):
    """The folder that holds the build's jit/*.lua."""
    return next(root(build).glob("**/share/luajit*/jit")).parent


def environment(build):
    return {"LUA_PATH": f"{FIXTURES}/?.lua;{library(build)}/?.lua"}


def line_of(file, word):
    lines = (FIXTURES / file).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"-- {word}"))


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)
    return result


def status(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def is_reading(pid, fd=None):
    call = Path(f"/proc/{pid}/syscall").read_text().split()
    return call[0] == READ and fd in (None, int(call[1], 16)) and status(pid, "State") == "S"


def plain(value):
    """Writes all the addresses in some JSON alike: Lua pads them."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return hex(int(value, 16)) if isinstance(value, str) and value.startswith("0x") else value


class Target:
    def __init__(self, *flags):
        self.flags = [str(flag) for flag in flags]

    def command(self, *words):
        return [tap.IOTRACECTL, "lua", *map(str, words), *self.flags]

    def run(self, *words):
        return subprocess.run(self.command(*words), capture_output=True, encoding="utf-8",
                              timeout=PATIENCE)

    def text(self, *words):
        result = self.run(*words)
        assert result.returncode == 0, f"{words}: {result.returncode}: {result.stderr}"
        return result.stdout

    def json(self, *words):
        return [json.loads(line) for line in self.text(*words, "--format", "json").split("\n")[:-1]]

    def one(self, *words):
        (record,) = self.json(*words)
        return record

    def error(self, *words, code=1):
        result = self.run(*words)
        assert result.returncode == code, f"{words}: {result}"
        assert result.stderr.count("\n") == 1, result.stderr
        return result.stderr


def take_core(pid):
    prefix = scratch() / "core"
    subprocess.run(["gcore", "-o", prefix, str(pid)], check=True, capture_output=True,
                   env={**os.environ, "DEBUGINFOD_URLS": ""})
    return Path(f"{prefix}.{pid}")


class CoreCopy(Target):
    """A copy of a core, to damage."""

    def __init__(self, original):
        self.data = bytearray(original.read_bytes())
        self.path = scratch() / "core"
        super().__init__("--core", self.path)
        (table,), (count,) = struct.unpack_from("Q", self.data, 32), \
            struct.unpack_from("H", self.data, 56)
        self.headers_end = table + 56 * count
        self.segments = [struct.unpack_from("IIQQQQ", self.data, at)
                         for at in range(table, self.headers_end, 56)]

    def offset(self, address):
        return next(offset + address - start for kind, _, offset, start, _, size in self.segments
                    if kind == PT_LOAD and start <= address < start + size)

    def peek(self, address):
        return struct.unpack_from("Q", self.data, self.offset(address))[0]

    def poke(self, address, offset, form, value):
        struct.pack_into(form, self.data, self.offset(int(address, 16) + offset), value)
        self.path.write_bytes(self.data)


class Program(Target):
    """Ends with its "with" block, or else with the tests."""

    def __init__(self, argv, env=None):
        self.process = subprocess.Popen(argv, env=env, text=True, cwd=_scratch.name,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        super().__init__("--pid", self.pid)
        atexit.register(self.end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        self.process.kill()
        self.process.wait()

    def hear(self):
        return plain(json.loads(self.process.stdout.readline()))

    def ask(self, line):
        print(line.replace("\n", " "), file=self.process.stdin, flush=True)
        return self.hear()

    def settle(self):
        wait_for(lambda: is_reading(self.pid, 0), "the program to read its input")


def nginx(folder, http):
    """Writes nginx.conf, with @http in its http block. Returns the command and its environment."""
    top = root("nginx")
    (folder / "nginx.conf").write_text(f"""
load_module {top}/usr/lib/nginx/modules/ndk_http_module.so;
load_module {top}/usr/lib/nginx/modules/ngx_http_lua_module.so;
daemon off;
{"" if os.getuid() else "user root;"}
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    lua_package_path "{FIXTURES}/?.lua;{top}/usr/share/lua/5.1/?.lua";
    {http}
}}
""")
    return ([top / "usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"],
            {"LD_LIBRARY_PATH": top / f"usr/lib/{MACHINE}-linux-gnu"})


def start(build, script, *args, options=()):
    return Program([root(build) / "usr/bin/luajit", *options, FIXTURES / script, *args],
                   environment(build))


def tracebacks(build):
    """The shape and the frames of each read that sites.lua makes, as debug.traceback() has them."""
    said = subprocess.check_output([root(build) / "usr/bin/luajit", "sites.lua"], text=True,
                                   cwd=FIXTURES).replace(": in ", " in ")
    return [(shape, frames) for shape, *frames in (line.split("\t") for line in said.splitlines())]


def start_busy(build, work, *args, options=()):
    program = start(build, "busy.lua", work, *args, options=options)
    assert program.hear() == "started"
    return program


class Scene:
    """A script that has said its facts and waits in judge.wait(), and a core of it."""

    def __init__(self, build, script, *args, options=()):
        self.live = start(build, script, *args, options=options)
        self.facts = self.live.hear()
        self.live.hear()
        self.bytes = self.live.hear()
        self.live.settle()
        self.core_file = take_core(self.live.pid)
        self.core = Target("--core", self.core_file)
        self.live.settle()


def listed_files(build):
    return FIXTURES / "code.lua", library(build) / "jit/p.lua"


@functools.cache
def scene(build):
    return Scene(build, "scene.lua", *listed_files(build))


def on_each(make_scene):
    """Runs a test on each build, live and from a core. Its target has the scene's facts."""
    def decorate(test):
        @functools.wraps(test)
        def run(self):
            for build in BUILDS:
                made = make_scene(build)
                for target in (made.live, made.core):
                    target.build, target.scene = build, made
                    with self.subTest(build=build, target=target.flags[0]):
                        test(self, target, made.facts)
        return run
    return decorate


def on_each_build(test):
    @functools.wraps(test)
    def run(self):
        for build in BUILDS:
            with self.subTest(build=build):
                test(self, build)
    return run

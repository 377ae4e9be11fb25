-- SPDX-License-Identifier: GPL-2.0
-- As "work read FILE", from under three Lua functions.
local ffi = require("ffi")

ffi.cdef [[
int open(const char *path, int flags);
long lseek(int fd, long offset, int whence);
long pread(int fd, void *to, size_t size, long offset);
void *aligned_alloc(size_t alignment, size_t size);
]]

local BLOCK_SIZE, O_DIRECT, SEEK_END = 4096, 0x4000, 2
local fd = ffi.C.open(arg[1], O_DIRECT)
local blocks = tonumber(ffi.C.lseek(fd, 0, SEEK_END)) / BLOCK_SIZE
local block = ffi.C.aligned_alloc(BLOCK_SIZE, BLOCK_SIZE)

local function read_block(number)
	assert(ffi.C.pread(fd, block, BLOCK_SIZE, number * BLOCK_SIZE) == BLOCK_SIZE)
end

local function look_up(key)
	read_block(key * 7919 % blocks)
end

local function serve(count)
	for key = 0, count - 1 do
		look_up(key)
	end
end

io.stdout:setvbuf("line")
print("ready")
for line in io.lines() do
	serve(tonumber(line))
	print("done")
end

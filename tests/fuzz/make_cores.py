"""Writes small core files of each architecture into a folder, for the fuzzer to start from.

A real core is too large for that. Each of these has two threads, a mutex, a stack with arguments,
and the first page of a program.
"""
import os
import struct
import sys

PROGRAM, CODE, DATA, STACK = 0x10000, 0x11000, 0x20000, 0x30000
LOAD, NOTE = 1, 4
X, W, R = 1, 2, 4
FUTEX_WAIT_PRIVATE, RESTART = 128, -512

# The ELF machine, the size of a word, the count of registers, and those of a thread in futex.
MACHINES = {
    "x86_64": (62, 8, 27, {15: 202, 10: RESTART, 14: DATA, 13: FUTEX_WAIT_PRIVATE, 12: 2,
                           16: CODE + 4, 19: STACK}),
    "i386": (3, 4, 17, {11: 240, 6: RESTART, 0: DATA, 1: FUTEX_WAIT_PRIVATE, 2: 2, 12: CODE + 4,
                        15: STACK}),
    "aarch64": (183, 8, 34, {8: 98, 0: DATA, 1: FUTEX_WAIT_PRIVATE, 2: 2, 30: CODE + 8, 31: STACK,
                             32: CODE + 4}),
}


def note(owner, kind, body):
    name = owner + b"\0"
    return (struct.pack("<III", len(name), len(body), kind) + name + bytes(-len(name) % 4) + body
            + bytes(-len(body) % 4))


def elf(kind, machine, size, segments):
    """A segment has a type, flags, an address, its bytes and its size in memory."""
    head, entry = (64, 56) if size == 8 else (52, 32)
    text = b"\x7fELF" + bytes([size // 4, 1, 1]) + bytes(9) + struct.pack(
        "<HHIQQQIHHH6x" if size == 8 else "<HHIIIIIHHH6x",
        kind, machine, 1, 0, head, 0, 0, head, entry, len(segments))
    start, contents = head + entry * len(segments), b""
    for kind, flags, address, body, length in segments:
        offset = start + len(contents) if body else address
        stored = len(body) if body else length
        address = offset if address is None else address
        text += (struct.pack("<II6Q", kind, flags, offset, address, 0, stored, length, 4)
                 if size == 8 else
                 struct.pack("<8I", kind, offset, address, 0, stored, length, flags, 4))
        contents += body
    return text + contents


def core(machine, size, count, registers):
    def words(*numbers):
        return b"".join((number % (1 << 8 * size)).to_bytes(size, "little") for number in numbers)

    def status(tid):
        return note(b"CORE", 1, struct.pack("<12xH2x", 11) + words(0, 0) + struct.pack("<I12x", tid)
                    + words(*[0] * 8, *[registers.get(slot, 0) for slot in range(count)], 0))

    build_id = note(b"GNU", 3, b"12345678")
    program = elf(3, machine, size, [(LOAD, R, 0, b"", 0x100), (LOAD, R | X, 0x1000, b"", 0x40),
                                     (NOTE, R, None, build_id, len(build_id))])
    vector = words(3, PROGRAM + 64, 25, STACK + 16 * size, 0, 0)
    stack = words(CODE + 8, 0, 0, 0, 2, STACK + 16 * size, STACK + 16 * size, 0,
                  STACK + 16 * size, 0) + vector + b"PMI_RANK=1\0"
    files = words(2, 0x1000, PROGRAM, CODE, 0, CODE, CODE + 0x1000, 1) + b"/app\0/app\0"
    notes = b"".join([
        status(7),
        note(b"CORE", 3, bytes(24) + struct.pack("<I12x16s80s", 7, b"app", b"app one")),
        note(b"CORE", 0x53494749, struct.pack("<III", 11, 0, 1) + bytes(20)),
        note(b"CORE", 6, vector),
        note(b"CORE", 0x46494C45, files),
        note(b"LINUX", 0x401, words(DATA)),
        note(b"LINUX", 0x406, struct.pack("<QQ", 0, 0x7F << 48)),
        status(8),
    ])
    mutex = struct.pack("<5I", 2, 0, 8, size == 8, size == 4) + bytes(20)
    code = bytes.fromhex("00003fd6010000d4ffd0c3c3").ljust(0x40, b"\x90")
    return elf(4, machine, size, [(NOTE, 0, 0, notes, 0),
                                  (LOAD, R, PROGRAM, program.ljust(0x100, b"\0"), 0x1000),
                                  (LOAD, R | X, CODE, code, 0x1000),
                                  (LOAD, R | W, DATA, mutex, 0x1000),
                                  (LOAD, R | W, STACK, stack, 0x1000)])


for name, description in MACHINES.items():
    with open(os.path.join(sys.argv[1], name), "wb") as file:
        file.write(core(*description))

"""Puts threads to sleep under each kind of call, and prints the stacks that Python itself gives.

With the argument "fork", a child of a fork does that.
"""
import asyncio
import ctypes
import os
import sys
import threading

NEVER, _ = os.pipe()
stacks = []
asleep = threading.Semaphore(0)


def note_stack():
    frame, names = sys._getframe(1), []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        names.append(f"{name}@{code.co_filename}:{frame.f_lineno};")
        frame = frame.f_back
    stacks.append("".join(names))
    asleep.release()


def sleep():
    note_stack() or os.read(NEVER, 1)


def generator():
    yield 1
    yield sleep()


def in_generator():
    return list(generator())


async def inner():
    await asyncio.sleep(0)
    sleep()


async def outer():
    await inner()


def in_coroutine():
    asyncio.run(outer())


class Point:
    def __init__(self, sleeps):
        if sleeps:
            sleep()


def in_specialized_constructor():
    for count in range(5000):
        Point(count == 4999)


def in_recursion(depth=300):
    return in_recursion(depth - 1) if depth else sleep()


def in_callback():
    def compare(left, right):
        sleep()

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, callback)


def größe():
    def 睡眠():
        sleep()

    睡眠()


def in_long_function():
    """Its lines and its code jump by more than one entry of a line table can say."""
    wide = " + ".join(["len(())"] * 200)
    gap = "\n" * 700
    source = f"def far():\n  {wide}{gap}\n  max(0,{gap}0) or sleep(){gap}\n  return 1\nfar()"
    exec(compile(source, "/generated/far.py", "exec"), {"sleep": sleep})


def main():
    if sys.argv[1:] == ["fork"] and os.fork():
        os.wait()
    bodies = [in_generator, in_coroutine, in_specialized_constructor, in_recursion, in_callback,
              größe, in_long_function]
    for body in bodies:
        threading.Thread(target=body, daemon=True).start()
        asleep.acquire()
    note_stack() or print(*stacks, "ready", sep="\n", flush=True) or sys.stdin.read()


main()

"""Run by gdb on a core: lists each thread's frames as `eu-stack -q` does.

Inlined calls and tail calls are left out, since they are not on the stack.
"""
import gdb

MAX_FRAMES = 16384

gdb.execute("set backtrace past-main on")
gdb.execute("set backtrace past-entry on")
for thread in gdb.selected_inferior().threads():
    thread.switch()
    print(f"TID {thread.ptid[1]}:")
    frame, count = gdb.newest_frame(), 0
    try:
        while frame and count < MAX_FRAMES:
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                print(f"#{count} {frame.pc():#x}")
                count += 1
            frame = frame.older()
    except gdb.error:
        pass

# SPDX-License-Identifier: LGPL-2.1-or-later
"""What only a whole process can show: its exit, its threads, and that nothing crashes it."""

import os
import signal
import time
from pathlib import Path

import pytest
from support import run_python, run_script


def test_exit_with_live_objects_an_open_capture_and_pending_callbacks():
    assert run_script("""
        from test_resources import Logging

        stream, builder = Cug.Stream.new(device), Cug.GraphBuilder.new(device)
        values, own = upload([0] * 4), Logging().allocate(16)
        view = pinned.allocate(16).view("f4")
        array, capsule = np.asarray(view), view.__dlpack__()
        imported = Cug.StridedView.from_array(np.zeros(4), None)
        blas, event, condition = Cug.Blas.new(device), stream.record(), Cug.Condition.new()
        with builder:
            add(values, 1, builder)
            builder.add_callback(INLINE, lambda: None)
        graph = builder.get_graph()
        node, run = graph.get_nodes()[0], graph.instantiate()

        waiting = stream.synchronize_async()
        stream.add_callback(Cug.CallbackMode.MAIN_CONTEXT, print, "never dispatched")
        for _ in range(200):
            get_kernel("hold").launch(stream, ONE_THREAD, [upload([0], "i4"), 1])
            run.launch(stream)
        builder.begin()
        own.fill(0, builder)
    """) == ""


def test_callbacks_run_while_other_threads_construct_launch_and_drop():
    assert run_script("""
        from concurrent.futures import ThreadPoolExecutor
        from test_resources import Logging

        sys.setswitchinterval(1e-5)
        resource, kernel, calls = Logging(), get_kernel("add"), []

        def work(number):
            stream, values = Cug.Stream(device=device), upload([0] * 4)
            for _ in range(50):
                stream.add_callback(INLINE, calls.append, number)
                resource.allocate(64, stream).fill(0, stream)
                with Cug.GraphBuilder.new(device) as builder:
                    add(values, 1, builder)
                    builder.add_callback(INLINE, calls.append, number)
                builder.get_graph().instantiate().launch(stream)
            return read(values, stream)[0]

        with ThreadPoolExecutor(4) as pool:
            print(*pool.map(work, range(4)), len(calls))
    """).split() == ["50.0"] * 4 + ["400"]


def test_an_await_reports_a_fault_of_the_device():
    assert run_script("""
        import asyncio

        async def main():
            stream, trap = Cug.Stream.new(device), "__global__ void trap () { __trap (); }"
            get_kernel("trap", trap).launch(stream, ONE_THREAD)
            with fails("DEVICE_LOST"):
                await stream.synchronize_async()
            print("reported")

        asyncio.run(main())
    """) == "reported\n"


def test_use_after_fork_is_an_error_and_the_child_exits_quietly():
    assert run_script("""
        import warnings

        warnings.simplefilter("ignore", DeprecationWarning)
        stream, values = Cug.Stream.new(device), upload([0])
        if os.fork() == 0:
            with fails("FORKED"):
                values.fill(0, stream)
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """) == "7\n"


@pytest.mark.parametrize("ending, status", [
    ("sys.exit(3)", 3),
    ("os._exit(3)", 3),
    ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
])
def test_an_end_during_a_compilation_leaves_no_files(ending, status, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = run_python("-c", f"""if True:
        from support import *
        import glob, time

        Cug.Program.new_async(Cug.Device.get_cpu(), f"{{SOURCE}} // {{time.time()}}")
        while not glob.glob("{tmp_path}/*/*"):
            time.sleep(0.001)
        {ending}
    """)
    assert (result.returncode, result.stderr) == (status, "")

    # After an abrupt end, another process clears up.
    for _ in range(0 if ending == "sys.exit(3)" else 3000):
        if os.listdir(tmp_path):
            time.sleep(0.01)
    assert os.listdir(tmp_path) == []


def test_importing_needs_no_numpy_and_starts_no_thread():
    result = run_python("-c", """if True:
        import os, sys
        from cugraph_glib import Cug
        print("numpy" in sys.modules, len(os.listdir("/proc/self/task")))
    """)
    assert result.stdout == "False 1\n", result.stderr


def test_no_value_crashes_any_method():
    result = run_python(Path(__file__).with_name("try_bad_values.py"))
    assert result.returncode == 0, result.stdout[-500:] + result.stderr[-2000:]
    assert int(result.stdout.split()[-1]) > 1000

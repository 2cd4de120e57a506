# SPDX-License-Identifier: LGPL-2.1-or-later
"""Profiles as Python has them, and their pictures and traces as other programs read them."""

import asyncio
import itertools
import json
import os
import shutil
import signal
import subprocess
import threading
import weakref
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

import pytest
from support import (
    INLINE, ONE_THREAD, Cug, GLib, add, collect, device, fails, get_kernel, held, on_gpu, read,
    upload
)

from gi.overrides import _cug_drawing, _cug_profile
from gi.repository import Gio

needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")

HOSTILE_NAMES = [
    'a"]; x [label="b', "back\\slash\\N\\", "<script>alert(1)<b>", "&amp; &#65; &", "{a|b} %s é😀",
    '","ph":"B', "two\nlines\x1b",
]


def make_chain(values: Cug.Buffer, count: int = 2) -> Cug.Graph:
    """Each of its nodes adds 1."""
    with Cug.GraphBuilder.new(device) as builder:
        for index in range(count):
            with builder.label(f"layer{index // 10}"):
                add(values, 1, builder, 1)
            builder.get_last_node().name = f"step{index}"
    return builder.get_graph()


def make_branches() -> Cug.Graph:
    """Three nodes that take a millisecond each, and may run at once."""
    graph, shut = Cug.Graph.new(device), upload([0], "i4")
    for index in range(3):
        graph.add_kernel([], get_kernel("hold"), ONE_THREAD, [shut, 1]).name = f"branch{index}"
    return graph


def list_runs(profile: Cug.Profile) -> list[dict[str, Any]]:
    events = json.loads(profile.to_trace(), parse_float=Decimal)["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


def list_texts(svg: str) -> list[str]:
    return [text.text or "" for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def show_as_text(subject: Any) -> str:
    return subject._repr_mimebundle_(include=None, exclude=None)["text/plain"]


def test_a_profile_is_a_sequence_with_the_longest_first(stream: Cug.Stream) -> None:
    values = upload([0])
    graph = make_chain(values)
    slow = graph.add_kernel([], get_kernel("hold"), ONE_THREAD, [upload([0], "i4"), 20])
    run = graph.instantiate()
    profile = run.profile(stream, launches=3)

    assert read(values, stream) == [6]
    assert len(profile) == 3 and list(profile) == [profile[0], profile[1], profile[-1]]
    assert profile[:2] == list(profile)[:2]
    assert profile[0].get_node() == run.get_node(slow) and profile[0].props.critical
    assert {entry.get_node().name for entry in profile[1:]} == {"step0", "step1"}
    assert [entry.get_count() for entry in profile] == [3, 3, 3]
    with pytest.raises(IndexError):
        profile[3]

    assert f"{profile}\n" == profile.to_string()
    assert repr(profile).startswith("<Cug.Profile of 3 entries in ")
    assert profile[0].get_description() in repr(profile[0])


def test_another_librarys_stream_is_taken(stream: Cug.Stream) -> None:
    values, foreign = upload([0]), SimpleNamespace(__cuda_stream__=stream.__cuda_stream__)
    run = make_chain(values).instantiate()

    async def profile_twice() -> list[Cug.Profile]:
        return [run.profile(foreign, 2), await run.profile_async(foreign, 3)]

    assert [profile.get_launches() for profile in asyncio.run(profile_twice())] == [2, 3]
    assert read(values, stream) == [10]


def test_the_asynchronous_form_does_not_wait_and_takes_a_callback(stream: Cug.Stream) -> None:
    run, results = make_chain(upload([0])).instantiate(), []
    run.profile(stream, 1)

    def finish(source: Cug.GraphExec, result: Gio.AsyncResult, *data: object) -> None:
        results.append((source.profile_finish(result).get_launches(), data))

    with held(stream):
        assert run.profile_async(stream, 2, None, finish, "a", "b") is None
        assert not stream.is_done()
    while not results:
        GLib.MainContext.default().iteration(True)
    assert results == [(2, ("a", "b"))]


def test_a_refusal_launches_nothing(stream: Cug.Stream, builder: Cug.GraphBuilder) -> None:
    values, cancelled = upload([0]), Gio.Cancellable()
    run = make_chain(values).instantiate()
    cancelled.cancel()

    async def profile(*arguments: Any) -> None:
        await run.profile_async(stream, *arguments)

    with fails("INVALID_ARGUMENT", "0 launches"):
        run.profile(stream, 0)
    with fails("INVALID_ARGUMENT", "0 launches"):
        asyncio.run(profile(0))
    with pytest.raises(GLib.Error, match="cancelled"):
        asyncio.run(profile(1, cancelled))
    with builder, fails("CAPTURE"):
        run.profile(builder, 1)
    with pytest.raises(TypeError, match="stream must be"):
        run.profile(0, 1)
    with pytest.raises(TypeError, match="callback must be"):
        run.profile_async(stream, 1, None, "finish")
    assert read(values, stream) == [0] and builder.get_graph().get_node_count() == 0


def test_ctrl_c_ends_it(stream: Cug.Stream) -> None:
    run = make_branches().instantiate()
    run.profile(stream, 1)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        run.profile(stream, 1_000_000)
    assert run.profile(stream, 1)[0].get_count() == 1


def test_only_a_gpu_loads_cupti(stream: Cug.Stream, monkeypatch: pytest.MonkeyPatch) -> None:
    calls, load = [], _cug_profile.load_cupti
    monkeypatch.setattr(_cug_profile, "load_cupti", lambda: calls.append(load()))
    assert len(make_chain(upload([0])).instantiate().profile(stream, 1)) == 2
    assert len(calls) == on_gpu


class Model:
    """Its executable calls one of its methods."""

    def __init__(self, mode: Cug.CallbackMode, calls: list[bool]) -> None:
        graph = Cug.Graph.new(device)
        graph.add_host([], mode, self.on_done)
        self.calls, self.run = calls, graph.instantiate()

    def on_done(self) -> None:
        self.calls.append(hasattr(self, "run"))


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("mode", [INLINE, Cug.CallbackMode.MAIN_CONTEXT])
def test_a_callback_lives_until_its_calls_are_made(
    mode: Cug.CallbackMode, is_async: bool, stream: Cug.Stream
) -> None:
    async def profile(run: Cug.GraphExec) -> None:
        await run.profile_async(stream, 2) if is_async else run.profile(stream, 2)

    def settle() -> None:
        # PyGObject keeps the data of an asynchronous call until the next one.
        asyncio.run(profile(Cug.Graph.new(device).instantiate()))
        for _ in range(3):
            collect()

    calls: list[bool] = []
    model = Model(mode, calls)
    watch = weakref.ref(model)
    asyncio.run(profile(model.run))
    del model
    settle()
    while GLib.MainContext.default().iteration(False):
        pass
    settle()
    assert (calls, watch()) == ([True, True], None)


def test_the_trace_has_what_perfetto_needs(stream: Cug.Stream) -> None:
    profile = make_branches().instantiate().profile(stream, 4)
    events, runs = json.loads(profile.to_trace())["traceEvents"], list_runs(profile)
    titles = [event for event in events if event["ph"] == "M" and event["args"]["name"]]
    assert len(titles) + len(runs) == len(events)
    assert [title["name"] for title in titles].count("process_name") == 1
    tracks = {(title["pid"], title["tid"]) for title in titles if title["name"] == "thread_name"}
    assert tracks == {(run["pid"], run["tid"]) for run in runs}
    assert len(tracks) > 1 or not on_gpu

    assert sorted((run["args"]["launch"], run["name"]) for run in runs) == [
        (launch, f"branch{index}") for launch in range(4) for index in range(3)
    ]
    assert min(run["ts"] for run in runs) == 0
    for entry in profile:
        total = sum(run["dur"] for run in runs if run["name"] == entry.get_node().name)
        assert float(total) == pytest.approx(entry.get_total_time())


@pytest.mark.parametrize("flags", [0, Cug.InstantiateFlags.OPTIMIZE])
def test_no_two_runs_of_a_track_overlap(flags: int, stream: Cug.Stream) -> None:
    graph = make_branches()
    graph.add_child_graph([], make_chain(upload([0]), 20))
    runs = list_runs(graph.instantiate(flags).profile(stream, 3))
    assert len(runs) == 3 * 23

    runs.sort(key=lambda run: (run["tid"], run["ts"]))
    for first, second in itertools.pairwise(runs):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] <= second["ts"]


def profile_named(name: str, stream: Cug.Stream) -> Cug.Profile:
    graph = make_chain(upload([0]))
    for node in graph.get_nodes():
        node.name = node.label = name
    return graph.instantiate().profile(stream, 1)


def blank_controls(name: str) -> str:
    return "".join(character if character >= " " else " " for character in name)


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_name_stays_text_in_the_trace_and_the_table(name: str, stream: Cug.Stream) -> None:
    profile = profile_named(name, stream)
    assert [(run["name"], run["args"]["label"]) for run in list_runs(profile)] == [(name, name)] * 2
    assert str(profile).count(blank_controls(name)) == 5


@needs_dot
@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_name_stays_text_in_the_picture(name: str, stream: Cug.Stream) -> None:
    dot = profile_named(name, stream).to_dot()
    result = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count('class="node"') == 2

    texts = list_texts(result.stdout)
    assert texts.count(blank_controls(name)) == 2
    assert any(text.startswith(f"{blank_controls(name)}: ") for text in texts)


@needs_dot
def test_each_draws_itself_in_a_notebook(stream: Cug.Stream) -> None:
    graph = make_chain(upload([0]))
    run = graph.instantiate()
    for subject in graph, run, run.profile(stream, 1):
        assert any("step1" in text for text in list_texts(subject._repr_svg_()))


@needs_dot
def test_ipython_takes_both_forms(stream: Cug.Stream) -> None:
    formatter = pytest.importorskip("IPython.core.formatters").DisplayFormatter()
    graph = make_chain(upload([0]))
    run = graph.instantiate()
    for subject in graph, run, run.profile(stream, 1):
        forms, _ = formatter.format(subject)
        assert "step1" in forms["text/plain"] and "step1" in forms["image/svg+xml"]


@needs_dot
def test_a_large_graph_is_text_and_its_profile_a_folded_picture(stream: Cug.Stream) -> None:
    graph = make_chain(upload([0]), 600)
    assert graph._repr_svg_() is None
    text = show_as_text(graph)
    assert "step0" in text and "step599" not in text and text.endswith("… and 401 more lines")

    svg = graph.instantiate().profile(stream, 1)._repr_svg_()
    assert 1 < svg.count('class="node"') <= 64


@pytest.mark.parametrize("script", [None, "exit 1", "exec /bin/sleep 60"])
def test_a_notebook_shows_text_if_graphviz_is_missing_or_fails_or_is_slow(
    script: str | None, stream: Cug.Stream, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    graph = make_chain(upload([0]))
    run = graph.instantiate()
    profile = run.profile(stream, 1)
    if script is not None:
        (tmp_path / "dot").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(_cug_drawing, "MOST_LAYOUT_SECONDS", 0.1)

    for subject in graph, run, profile:
        assert subject._repr_svg_() is None and "step1" in show_as_text(subject)
    assert show_as_text(profile) == str(profile)


def test_a_closed_graph_shows_its_repr() -> None:
    with make_chain(upload([0])) as graph, graph.instantiate() as run:
        pass
    for subject in graph, run:
        assert subject._repr_svg_() is None and show_as_text(subject) == repr(subject)

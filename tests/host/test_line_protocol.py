"""What the host makes of the bytes that an engine writes."""

import asyncio
import json
import re
import shlex
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metabalance.v1 import failure_pb2
from metabalance_engine.engine import Engine
from metabalance_engine.errors import BadManifestError, EngineError
from metabalance_engine.lines import Battle, Team
from metabalance_engine.process import run_engine

HP = {"name": "hp", "value": 100, "min": 50, "max": 200}
MANIFEST = {"game": "duel", "build": "1", "items": ["knight", "mägè"], "teamSize": 1, "parameters": [HP]}
HELLO = json.dumps({"manifest": MANIFEST}, ensure_ascii=False).encode() + b"\n"


def battles(count):
    return [Battle(number, number, [Team(["knight"]), Team(["mägè"])]) for number in range(1, count + 1)]


def results(*entries):
    return b'{"results": {"battles": [%b]}}\n' % b", ".join(entries)


def play_script(script, count=1, battle_timeout=60, start_seconds=None):
    prelude = f"import json, os, sys, time\nout = sys.stdout.buffer\nHELLO = {HELLO!r}\n"
    command = shlex.join([sys.executable, "-S", "-u", "-c", prelude + script])

    async def play():
        async with run_engine(command, battle_timeout, start_seconds) as engine:
            return await engine.play(battles(count))

    return asyncio.run(play())


def play_bytes(hello, answer, count=1):
    return play_script(f"out.write({hello!r}); input(); out.write({answer!r})", count)


UNTIDY_HELLO = (
    b"\xef\xbb\xbfloading \xff\xfe\r\n\r\n"
    b'{"level": "info"}\n'
    + json.dumps({"manifest": MANIFEST | {"teamSize": 1.0, "later": [1]}, "pid": 4}).encode()
    + b"\r\n"
)
UNTIDY_ANSWER = (
    b'{"results": {"battles": [{"id": 3, "payoffs": [0.5, -0.25], "turns": 7, "margin": -2.5}], "x": 1}}\r\n'
    b" {a log line}\n"
    b'{"level": "info", "message": "results"}\n'
    b'{"results": {"battles": []}}\n'
) + results(b'{"id": 2.0, "payoffs": [0, 0], "turns": null}', b'{"id": 1, "payoffs": [1, -1], "later": {}}')


def summary(answers):
    return [(answer.payoffs, answer.turns, answer.margin) for answer in answers]


def test_logs_line_ends_unknown_fields_and_any_order_are_accepted():
    assert summary(play_bytes(UNTIDY_HELLO, UNTIDY_ANSWER, 3)) == [
        ((1, -1), None, None),
        ((0, 0), None, None),
        ((0.5, -0.25), 7, -2.5),
    ]


def test_a_byte_order_mark_may_precede_the_manifest():
    assert play_bytes(b"\xef\xbb\xbf" + HELLO, results(b'{"id": 1, "payoffs": [1, -1]}'))[0].payoffs == (
        1,
        -1,
    )


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, len(UNTIDY_HELLO + UNTIDY_ANSWER))))
def test_output_may_arrive_in_any_pieces(cuts):
    output, cuts = UNTIDY_HELLO + UNTIDY_ANSWER, sorted(cuts)
    engine = Engine(lambda line: None, battle_timeout=60)
    engine.send(battles(3))
    for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
        engine.output_received(output[start:stop])
    assert [result.id for result in asyncio.run(engine.receive())] == [3, 2, 1]
    assert engine.manifest.items == MANIFEST["items"]


@pytest.mark.parametrize(
    "line",
    [
        b"{oops\n",
        b'{"results": []}\n',
        results(b'{"id": 1}'),
        results(b'{"id": 1, "payoffs": [1]}'),
        results(b'{"id": 1, "payoffs": [2, -2]}'),
        results(b'{"id": 1, "payoffs": [NaN, 0]}'),
        results(b'{"id": 1, "payoffs": [null, 0]}'),
        results(b'{"id": 1, "payoffs": [true, false]}'),
        results(b'{"id": 1, "payoffs": [1, -1], "margin": 1e999}'),
        results(b'{"id": "1", "payoffs": [1, -1]}'),
        results(b'{"id": 1, "payoffs": [1, -1]}', b'{"id": 9, "payoffs": [1, -1]}'),
    ],
)
def test_a_bad_result_line_is_quoted_and_none_of_it_is_scored(line):
    with pytest.raises(EngineError, match=re.escape(line.decode().strip())) as caught:
        play_bytes(HELLO, line)
    assert caught.value.failure.kind == failure_pb2.FAILURE_KIND_MALFORMED


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"game": ""}, "game: a name is empty"),
        ({"game": "a@b"}, "holds '@'"),
        ({"build": 7}, "build"),
        ({"items": ["a"]}, "items: there must be from 2"),
        ({"items": ["a", "a"]}, "'a' appears 2 times"),
        ({"items": ["a", "\x1b[2J"]}, "control character"),
        ({"teamSize": 3}, "teamSize: must be from 1 to 2, not 3"),
        ({"teamSize": 1.5}, "whole number"),
        ({"teamSize": 1e30}, "teamSize"),
        ({"parameters": [HP, HP]}, "'hp' appears 2 times"),
        ({"parameters": [{"name": "hp", "value": 1, "max": 2}]}, "missing required field `min`"),
        ({"parameters": [HP | {"value": 300}]}, "value 300 is outside its range"),
        ({"parameters": [HP | {"min": 500}]}, "min 500 is above max 200"),
        ({"parameters": [HP | {"step": 0}]}, "step must be above 0"),
        ({"parameters": [HP | {"items": ["ghost"]}]}, "'ghost' is not one of the game's items"),
    ],
)
def test_a_bad_manifest_is_quoted_with_its_cause(change, cause):
    line = json.dumps({"manifest": MANIFEST | change})
    with pytest.raises(BadManifestError, match=re.escape(cause)) as caught:
        play_bytes(line.encode() + b"\n", b"")
    assert line in str(caught.value)


def test_a_manifest_without_its_wrapper_is_refused_at_once():
    with pytest.raises(BadManifestError, match="must stand inside"):
        play_bytes(json.dumps(MANIFEST).encode() + b"\n", b"")


@pytest.mark.parametrize(
    ("hello", "cause"),
    [
        (json.dumps({"manifest": MANIFEST}, indent=2).encode() + b"\n", "on one line"),
        (b" " + HELLO, "must start with '{'"),
        (b"loading..." + HELLO, "must start with '{'"),
    ],
    ids=["indented", "after a space", "after log text"],
)
def test_a_manifest_that_is_laid_out_wrongly_is_told_so(hello, cause):
    with pytest.raises(BadManifestError, match=cause):
        play_script(f"out.write({hello!r}); input()", battle_timeout=600)


def test_a_manifest_may_be_logged_before_it_is_written():
    assert play_bytes(b"sending " + HELLO + HELLO, results(b'{"id": 1, "payoffs": [1, -1]}'))


def test_the_fault_in_a_long_line_is_in_the_quote():
    good = [b'{"id": %d, "payoffs": [1, -1]}' % number for number in range(1, 200)]
    for bad in (b'{"id": 200, "payoffs": [1, oops]}', b'{"id": 200, "payoffs": "oops"}'):
        with pytest.raises(EngineError, match="oops"):
            play_bytes(HELLO, results(*good, bad), 200)


def test_last_words_are_kept_and_cannot_steer_a_terminal():
    script = (
        "for n in range(5000): print('line', n, file=sys.stderr)\nos.write(2, b'\\x1b[2Jbye'); os._exit(3)"
    )
    with pytest.raises(EngineError, match="status 3 before it wrote a manifest") as caught:
        play_script(script)
    assert caught.value.failure.log_lines[-2:] == ["line 4999", r"\x1b[2Jbye"]
    assert len(caught.value.failure.log_lines) == 20


def test_a_crash_is_noticed_though_a_grandchild_holds_the_pipes():
    with pytest.raises(EngineError, match="signal 9"):
        play_script("out.write(HELLO); input(); os.system('sleep 600 &'); os.kill(os.getpid(), 9)")


def test_an_engine_that_never_speaks_is_given_up():
    with pytest.raises(EngineError, match=r"no manifest line in 0\.3 s"):
        play_script("time.sleep(600)", start_seconds=0.3)


def test_an_engine_that_never_reads_cannot_block_the_host():
    with pytest.raises(EngineError, match=r"gave none for 0\.3 s"):
        play_script("out.write(HELLO); time.sleep(600)", count=20_000, battle_timeout=0.3)


def test_floods_of_log_text_block_nothing():
    script = """
out.write(HELLO)
sys.stderr.write("x" * 20_000_000)
out.write(b"y" * 40_000_000 + b"\\n")
for line in sys.stdin.buffer:
    for battle in json.loads(line)["play"]["battles"]:
        print(json.dumps({"results": {"battles": [{"id": battle["id"], "payoffs": [1, -1]}]}}))
"""
    assert len(play_script(script, count=5000)) == 5000


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("while True: out.write(b'{' * 2**20)", "longer than 16 MiB"),
        ("print('{\"a\":' + '[' * 10**6)", "bad result line"),
    ],
)
def test_endless_and_bottomless_lines_are_refused(script, cause):
    with pytest.raises(EngineError, match=cause):
        play_script(f"out.write(HELLO)\n{script}")

"""Tables as people save them give the trace of a clean one, or an error that names the cause."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from qual_learner.core.errors import InputError
from qual_learner.core.model import Piece
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection
from qual_learner.storage.tables import file as table_file

TIMES = np.arange(24) * 0.25
PWM = np.repeat([1402.0, -921, 30, 0, -1250, 700], 4)
POSITION = np.cumsum(PWM * 0.37).round(2)
ROWS = [f"{t},{u:.0f},{x}" for t, u, x in zip(TIMES, PWM, POSITION, strict=True)]
HEADER = "time,pwm,position"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read_text(*contents, motors=("pwm",), **names):
        paths = [tmp_path / f"log{index}.csv" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_recordings(paths, Selection(motors, **names))

    return read_text


def european(text):
    return text.replace(",", ";").replace(".", ",")


def with_times(header, times):
    rows = (f"{time},{row.partition(',')[2]}" for time, row in zip(times, ROWS, strict=True))
    return "\n".join([f"{header},pwm,position", *rows]) + "\n"


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", ", "),
    "decimal commas": european(CLEAN),
    "thousands points": european(CLEAN).replace(";1402;", ";1.402;"),
    "thousands commas": CLEAN.replace(",1402,", ',"1,402",'),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "windows": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title and settings": "Bench test 3,,\nrate,4\ngain,0.37\n\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "units line": CLEAN.replace(HEADER, HEADER + "\ns,-,mm"),
    "upper case": CLEAN.upper(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no last newline": CLEAN.rstrip(),
    "torn last line": CLEAN + "6.0,70",
    "repeated header": CLEAN.replace(ROWS[9], f"{HEADER}\n{ROWS[9]}"),
    "stray message": CLEAN.replace(ROWS[9], f"battery low\n{ROWS[9]}"),
    "totals": CLEAN + "Total,12,99\n",
    "unicode minus": CLEAN.replace("-", "−"),
    "newest first": "\n".join([HEADER, *reversed(ROWS)]),
    "two rows swapped": CLEAN.replace(f"{ROWS[5]}\n{ROWS[6]}", f"{ROWS[6]}\n{ROWS[5]}"),
    "rows logged twice": "\n".join([HEADER, *np.repeat(ROWS, 2)]),
    "row numbers": "\n".join([f",{HEADER}", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "a counter": "\n".join([f"frame,{HEADER}", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "a column of text": "\n".join([f"mode,{HEADER}", *(f"run,{row}" for row in ROWS)]),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
@pytest.mark.parametrize("sensors", [(), ("position",)], ids=["default", "named"])
def test_a_variant_gives_the_clean_trace(read, content, sensors):
    trace = read(content, sensors=sensors).trace
    assert [name.lower() for name in trace.schema.names] == ["pwm", "position"]
    assert_allclose(trace.values, np.column_stack([PWM, POSITION]))
    assert_allclose(trace.times, TIMES)
    assert not trace.segments.any()


DATES = pd.Timestamp("2024-03-01 23:59:57") + pd.to_timedelta(TIMES, "s")


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("time_ms", TIMES * 1000),
        ("Time (ms)", TIMES * 1000),
        ("timeUs", TIMES * 1e6),
        ("Zeit [s]", TIMES),
        ("timestamp", [date.isoformat() + "+02:00" for date in DATES]),
        ("when", DATES.strftime("%d/%m/%Y %H:%M:%S.%f")),
        ("when", DATES.strftime("%m/%d/%Y %I:%M:%S.%f %p")),
        ("time", [f"10:00:{time:05.2f}" for time in TIMES]),
    ],
)
def test_times_with_a_unit_become_seconds(read, header, times):
    reading = read(with_times(header, times))
    assert_allclose(reading.trace.times - reading.trace.times[0], TIMES, atol=1e-6)
    assert reading.provenance.time_unit == "s"


def test_a_bare_time_column_keeps_its_own_unit_and_none_counts_rows(read):
    bare = read(with_times("time", TIMES * 1000))
    assert (bare.trace.times[1], bare.provenance.time_unit) == (250, "time units")
    assert read(with_times("time", TIMES)).provenance.time_unit == "s"  # it counts in fractions
    absent = read("\n".join(line.partition(",")[2] for line in CLEAN.splitlines()))
    assert (absent.trace.times[1], absent.provenance.time_unit) == (1, "rows")


@pytest.mark.parametrize("per_second", [1, 10**3, 10**9])
def test_unix_times_give_their_unit_away(read, per_second):
    reading = read(with_times("time", (1.7e9 + TIMES) * per_second))
    assert reading.provenance.time_unit == "s"
    assert_allclose(np.diff(reading.trace.times), 0.25, atol=1e-6)


@pytest.mark.parametrize("label", ["episode", "episode_index", "Episode ID"])
def test_episodes_start_segments_and_their_counters_are_no_sensors(read, label):
    rows = (f"{i // 12},{i % 12},{i // 18},{np.sin(i)},{row}" for i, row in enumerate(ROWS))
    trace = read("\n".join([f"{label},frame,task_index,hand.index,{HEADER}", *rows])).trace
    assert trace.schema.sensor_names == ("hand.index", "position")
    assert_array_equal(trace.segments, np.arange(24) // 12)


def test_a_temperature_named_t_is_not_the_time(read):
    assert "T" in read(with_times("T", np.sin(TIMES * 3))).trace.schema.names


def test_a_unit_in_the_header_may_be_left_out_of_the_name(read):
    reading = read(CLEAN.replace("position", "position (mm)"), sensors=("position",))
    assert reading.trace.schema["position"].unit == "mm"


def test_files_are_separate_segments_whatever_their_columns_and_time_units(read):
    second = with_times("time", TIMES * 1000).replace("position", "Position,volts")
    reading = read(CLEAN, re.sub(r"(\d)\n", r"\1,7\n", second))
    trace = reading.trace
    assert trace.schema.names == ("pwm", "position", "volts")
    assert_array_equal(trace.segments, np.repeat([0, 1], 24))
    assert_allclose(trace.times, np.tile(TIMES, 2))
    assert np.isnan(trace.column("volts")[:24]).all()
    assert "finer unit in log1.csv" in " ".join(reading.notes)
    assert reading.provenance.pieces == (Piece("log0.csv", 0, 0.0), Piece("log1.csv", 24, 0.0))


def test_episodes_are_pieces_that_keep_their_own_start(read):
    rows = (f"{row % 12 / 4},{row // 12},{row % 5},{row**2 % 7}" for row in range(36))
    pieces = read("\n".join(["time,episode,pwm,position", *rows])).provenance.pieces
    assert pieces[1:] == (Piece("the 2nd segment", 12, 3.0), Piece("the 3rd segment", 24, 6.0))


@pytest.mark.parametrize(
    ("remark", "unit"),
    [("IMU", ""), ("left", ""), ("m/s^2", "m/s^2"), ("degC", "degC"), ("%", "%")],
)
def test_a_remark_in_brackets_is_no_unit(read, remark, unit):
    reading = read(CLEAN.replace("position", f"position ({remark})"))
    assert reading.trace.schema.sensors[0].unit == unit


def test_an_empty_sensor_cell_is_unobserved_and_an_empty_command_is_held(read):
    trace = read(CLEAN.replace(ROWS[1], "0.25,,n/a")).trace
    assert_array_equal(trace.values[1], [PWM[0], np.nan])


def test_a_runs_own_trace_keeps_its_segments_and_overrides_and_loses_a_torn_line(read):
    rows = [f"{i / 2},{i // 6},{'fence' * (i == 3)},{i % 3},{i * i}" for i in range(13)]
    trace = read("\n".join(["time,segment,override,pwm,x", *rows])[:-1]).trace
    assert trace.schema.names == ("pwm", "x")
    assert_array_equal(trace.segments, np.repeat([0, 1], 6))
    assert_array_equal(np.flatnonzero(trace.overridden), [3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER + "\n", "no rows of numbers"),
        (bytes(range(256)) * 40, "binary file"),
        (np.random.default_rng(0).bytes(5000), "binary file"),
        (CLEAN.replace("pwm", "pwn"), "no variable 'pwm'. Did you mean 'pwn'"),
        (CLEAN.replace("position", "pwm"), "2 columns are named 'pwm'"),
        (CLEAN.replace(ROWS[7], "1.75,-921,oops"), "line 9, column 'position'.*'oops'"),
        (CLEAN.replace(ROWS[20], ROWS[20] + ",4"), "line 22 has more cells"),
        (CLEAN.replace(ROWS[20], ROWS[20] + ",4,5"), "line 22"),
        ("pwm;x\n" + "1,402;5\n" * 12, "line 2, column 'pwm'.*thousands or decimals"),
        ("\n".join([HEADER, *ROWS[:3]]), "3 usable rows"),
        ("time,pwm\n0,1\n1,2\n", "no sensor"),
        ("time,pwm,x\n" + "".join(f"{i},,{i % 3}\n" for i in range(20)), "'pwm' has no value"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_table_is_refused_by_file_and_place(read, content, message):
    with pytest.raises(InputError, match=f"log0.csv: .*{message}"):
        read(content)


def test_limits_of_size_are_stated(read, monkeypatch):
    names = ",".join(f"x{index}" for index in range(501))
    with pytest.raises(InputError, match="the most is 500"):
        read(f"pwm,{names}\n" + ("1," * 501 + "1\n") * 12)
    monkeypatch.setattr(table_file, "MOST_CELLS", 50)
    with pytest.raises(InputError, match="at most 50 cells"):
        read(CLEAN)


@given(st.integers(0, len(CLEAN)), st.integers(0, 30), st.text('0,;."\n -#e:\t', max_size=6))
def test_any_damage_gives_a_trace_or_an_input_error(tmp_path_factory, start, length, junk):
    path = tmp_path_factory.mktemp("damage") / "log.csv"
    path.write_text(CLEAN[:start] + junk + CLEAN[start + length :])
    try:
        trace = read_recordings([path], Selection(("pwm",))).trace
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert (np.diff(trace.times)[trace.links[:-1]] > 0).all()

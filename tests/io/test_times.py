from datetime import datetime, timedelta

import pandas as pd
import pytest

from vbhmm import read
from vbhmm.common.errors import InputError
from vbhmm.data.options import Options
from vbhmm.io.readers import read_files

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def order_of(parse):
    """The places in time of these times, which are written latest first."""

    def read_log(times, **options):
        rows = [f'p;"{time}";{place}' for place, time in enumerate(times)]
        (row,) = parse("x.csv", "\n".join(["case;timestamp;activity", *rows[::-1]]), **options)
        return [int(place) for place in row if place is not None]

    return read_log


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f+01:00", "%Y/%m/%d %H:%M", "%Y%m%dT%H%M%SZ"),
        *("%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d-%m-%y %H:%M"),
        *("%d %b %Y %H:%M", "%B %d, %Y %I:%M:%S %p", "%d-%b-%y %H:%M", "%a %b %d %H:%M:%S %Y"),
        *("%d/%b/%Y:%H:%M:%S +0100", "%a, %d %b %Y %H:%M:%S GMT", "%Y.%m.%d %H:%M:%S,%f"),
    ],
)
def test_the_usual_spellings_of_dates(order_of, form):
    hours = [0, 0.02, 3, 12, 15, 24, 200, 300, 1000, 9000]
    times = [datetime(2023, 12, 21, 9, 59) + timedelta(hours=each) for each in hours]
    assert order_of([time.strftime(form) for time in times]) == list(range(len(hours)))


@pytest.mark.parametrize(
    "times",
    [
        ["2 Mar 2024", "10 Mar 2024", "1 April 2024"],
        ["21.03.2024", "1.4.2024", "02.01.2025"],
        ["2024-03-02", "2024-03-02 00:00:00.000000001", "2024-03-02 00:00:00.000000002"],
        ["2 Mar 2024 9:00:00.123456", "2 Mar 2024 9:00:00.123457"],
        ["2024-03-02 10:00+05:30", "2024-03-02 05:00Z", "2024-03-02 01:00-05:00"],
        ["27 Oct 2024 02:50 GMT+0200", "27 Oct 2024 02:10 GMT+0100"],
        ["1700000000000000001", "1700000000000000002"],
        ["1700000000.123456", "1700000000.123457"],
        ["-5", "1e-05", "0,5", "2", "1e1"],
        ["2023-12", "2024-01"],
        ["Dec.93", "Jan.94", "Feb.94"],
        ["9:05", "10:00:01", "25:00"],
        ["11:00 AM", "1:00 PM"],
        ["0 days 23:00:00", "1 days 00:00:00.5"],
        ["t2", "t10"],
        ["1850-01-01", "2024-01-01"],
        ["01/02/2024", "01/03/2024"],  # either order of day and month gives this one
    ],
    ids=str,
)
def test_times_are_in_order_however_close(order_of, times):
    assert order_of(times) == list(range(len(times)))


def test_day_and_month_that_can_be_swapped_need_the_option(order_of):
    times = ["02/01/2024", "01/02/2024"]
    with pytest.raises(ValueError, match=r"line \d.*which number is the day.*--date-order"):
        order_of(times)
    assert (order_of(times, date_order="dmy"), order_of(times, date_order="mdy")) == (
        [0, 1],
        [1, 0],
    )


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["21/03/2024", "03/21/2024"], "one order of day and month"),
        (["Jul.01", "Jan.02"], "is not a time"),
        (["Monday", "Tuesday"], "is not a time"),
        (["", "2024-01-01"], "line 3, column 'timestamp': '' is not a time"),
        (["soon", "1"], "'soon' is not a number"),
        (["9:00", "2024-01-01"], "as much of its date"),
        (["2024-01-01 10:00 MSK", "2024-01-01 10:30 MSD"], "unknown time zone"),
        (["21.03.65", "21.03.85"], "four digits"),
    ],
)
def test_times_that_cannot_be_ordered_are_named(order_of, times, cause):
    with pytest.raises(ValueError, match=cause):
        order_of(times)


def test_ties_keep_the_order_of_the_file(parse):
    rows = ["p,2024-01-02,z", "q,2024-01-02,x", "p,2 Jan 2024,a", "p,2024-01-01,m"]
    text = "\n".join(["case:concept:name,time:timestamp,concept:name", *rows])
    with pytest.warns(UserWarning, match="keep their order: 1, such as lines 2 and 4"):
        assert list(parse("log.csv", text)) == [["m", "z", "a"], ["x"]]


@pytest.mark.parametrize(
    "times",
    [
        ["2023-11-05 01:30 UTC -04:00", "2023-11-05 01:10 UTC -05:00"],
        ["5 Nov 2023 01:30 (GMT−04:00)", "5 Nov 2023 01:10 (GMT−05:00)"],
        ["2023-10-29 02:30 UTC+2", "2023-10-29 02:10 UTC+1"],
        ["2023-11-05 01:30 EDT", "2023-11-05 01:10 EST"],
        ["1 Mar 69", "1 Mar 99", "1 Mar 05"],
        ["1 Mar 30", "1 Mar 68"],
        ["1 Jan 69 10:00 -0500", "1 Jan 75 10:00 -0500", "1 Jan 05 10:00 -0500"],
        ["2024-01-01 10:00 MSK", "2024-01-01 11:00 MSK"],
        ["Feb 28 23:00:00", "Feb 29 10:00:00", "Mar 1 09:00:00"],
        ["2024-W05-3", "2024-W06-1"],
        ["2023Q4", "2024Q1"],
        ["Q4 2023", "Q1 2024"],
    ],
    ids=str,
)
def test_zones_short_years_and_quarters(order_of, times):
    assert order_of(times) == list(range(len(times)))


def log_of(times, title="time"):
    return "\n".join([f"{title},state", *(f"{time},s{n}" for n, time in enumerate(times))])


@pytest.mark.parametrize(
    "times",
    [
        [str(year) for year in range(1871, 1901)],
        [f"week {week}" for week in range(30)],
        pd.date_range("2024-03-30", periods=30, freq="h").astype(str),
        pd.date_range("2023-01-31", periods=30, freq="ME").astype(str),
        pd.bdate_range("2024-01-01", periods=30).astype(str),
        pd.period_range("2020-01", periods=30, freq="M").astype(str),
        pd.period_range("2020Q1", periods=30, freq="Q").astype(str),
    ],
    ids=lambda times: times[0],
)
def test_holes_in_a_grid_are_gaps_with_their_times(parse, times):
    kept = [*times[:11], *times[14:]]
    symbols = [f"s{n}" for n in range(27)]
    wide = f"id,{','.join(kept)}\np,{','.join(symbols)}"
    for text, options in (log_of(kept), {}), (wide, {"columns": f"{kept[0]}:{kept[-1]}"}):
        data = parse("x.csv", text, **options)
        assert list(data) == [[*symbols[:11], None, None, None, *symbols[11:]]]
        assert data.times == list(times)
    assert list(parse("x.csv", log_of(kept), verbatim=True)) == [symbols]


def test_of_two_orders_of_day_and_month_the_regular_one_is_taken(parse):
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    for form in ("%d/%m/%Y", "%m/%d/%Y"):
        assert parse("x.csv", log_of(months.strftime(form))).lengths.tolist() == [30]


def test_uneven_times_are_kept_and_named(tmp_path):
    rows = ["7,0,a", "7,1.02,b", "7,4.6,a", "3,0,b", "3,0.37,b"]
    (file := tmp_path / "x.csv").write_text("\n".join(["patient no,years,state", *rows]))
    reading = read_files([file], Options(time="years"))
    assert (list(reading.data), reading.data.names) == ([list("aba"), list("bb")], ("7", "3"))
    assert reading.data.times_at().tolist() == ["0", "1.02", "4.6", "0", "0.37"]
    assert "with uneven times" in reading.description


def test_channels_of_different_years_are_refused(tmp_path):
    for name, first in ("a", 2000), ("b", 2001):
        (tmp_path / f"{name}.csv").write_text(log_of(range(first, first + 3)))
    with pytest.raises(InputError, match="'a' begins at '2000', but 'b' at '2001'"):
        read([tmp_path / "a.csv", tmp_path / "b.csv"], channels="a,b")


@pytest.mark.parametrize("after", ["state", "state,confidence", "state,confidence,group,label"])
def test_our_paths_keep_their_order_and_times(parse, after):
    more = ",0" * len(after.split(","))
    rows = [f"p,0,9 May,NA{more}", f"p,1,9 May,{more}", f"p,2,1 May,b{more}", f"q,0,,b{more}"]
    data = parse("x.csv", "\n".join([f"sequence,position,time,symbol,{after}", *rows]))
    assert list(data) == [["NA", None, "b"], ["b"]]
    assert data.times_at().tolist() == ["9 May", "9 May", "1 May", ""]


@pytest.mark.parametrize("options", [{}, {"channels": "state,time"}])
def test_our_paths_keep_channels_that_have_our_titles(parse, options):
    titles = "sequence,position,time,channel state,channel time,state,confidence,label"
    data = parse("x.csv", f"{titles}\n1,0,1899,on,0.5,0,1.0,low\n", **options)
    assert (list(data), list(data.channels)) == ([[("on", 0.5)]], ["state", "time"])
    assert data.times == ["1899"]

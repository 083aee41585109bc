from datetime import datetime, timedelta

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def order_of(parse):
    """The places in time of these times, which are written latest first."""

    def read_log(times, **options):
        rows = [f'p;"{time}";{place}' for place, time in enumerate(times)]
        (row,) = parse("x.csv", "\n".join(["case;timestamp;activity", *rows[::-1]]), **options)
        return list(map(int, row))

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
        ["2024-03-02", "2024-03-02 00:00:00.000000001", "2024-03-02 00:00:00.00000000101"],
        ["2 Mar 2024 9:00:00.12345678901", "2 Mar 2024 9:00:00.12345678902"],
        ["2024-03-02 10:00+05:30", "2024-03-02 05:00Z", "2024-03-02 01:00-05:00"],
        ["27 Oct 2024 02:50 GMT+0200", "27 Oct 2024 02:10 GMT+0100"],
        ["1700000000000000001", "1700000000000000002"],
        ["1700000000.123456781", "1700000000.123456782"],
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
def test_times_are_in_order_to_every_digit(order_of, times):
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
        (["21.03.65", "21.03.85"], "four digits"),
    ],
)
def test_times_that_cannot_be_ordered_are_named(order_of, times, cause):
    with pytest.raises(ValueError, match=cause):
        order_of(times)


def test_ties_keep_the_order_of_the_file(parse):
    rows = ["p,2024-01-02,z", "q,2024-01-02,x", "p,2 Jan 2024,a", "p,2024-01-01,m"]
    text = "\n".join(["case:concept:name,time:timestamp,concept:name", *rows])
    with pytest.warns(UserWarning, match="keep the file's order: 1, such as lines 2 and 4"):
        assert list(parse("log.csv", text)) == [["m", "z", "a"], ["x"]]

from datetime import date, datetime
from decimal import Decimal as D
from pathlib import Path

import pytest
import xlsxwriter

import fourleaf
from fourleaf.cli.main import execute


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inferred(name, capsys, *options):
    """The file as it is read with the metadata that the command prints, and the command's notes."""
    assert execute(["infer", name, *options]) == 0
    printed = capsys.readouterr()
    Path("x.fmt").write_text(printed.out, "utf-8")
    return fourleaf.Graph().read(name, "x.fmt").collect(time_zone="UTC"), printed.err


def column(texts, capsys, *options, delimiter="\t"):
    Path("x.csv").write_text("".join(f"k{delimiter}{text}\n" for text in ["value", *texts]), "utf-8")
    frame, notes = inferred("x.csv", capsys, *options)
    return [one.replace(tzinfo=None) if isinstance(one, datetime) else one for one in frame["value"]], notes


@pytest.mark.parametrize(
    "texts, values",
    [
        (["1", " -20 ", "", "N/A"], [1, -20, None, None]),
        (["1", "0.125", "-.5"], [D(1), D("0.125"), D("-0.5")]),
        (["1.5e3", "2"], [1500.0, 2.0]),
        (["0.30000000000000004", "1"], [0.1 + 0.2, 1.0]),
        (["1,234.5", "12"], [D("1234.5"), D(12)]),
        (["1.234,5", "-0,25"], [D("1234.5"), D("-0.25")]),
        (["1 234,50", "7"], [D("1234.5"), D(7)]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["$1,200.50", "-$3.00"], [D("1200.5"), D(-3)]),
        (["12.5%", "3%"], [D("0.125"), D("0.03")]),
        (["True", "false"], [True, False]),
        (["2024-02-29"], [date(2024, 2, 29)]),
        (["1/2/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/2/2024", "02/13/2024"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["5 Mar 2024"], [date(2024, 3, 5)]),
        (["1/13/2024 1:05 PM"], [datetime(2024, 1, 13, 13, 5)]),
        (["2024-01-01T10:00:00.5+05:30"], [datetime(2024, 1, 1, 4, 30, 0, 500000)]),
    ],
)
def test_values_are_typed(texts, values, capsys):
    found, notes = column(texts, capsys)
    assert (found, list(map(type, found)), notes) == (values, list(map(type, values)), "")


@pytest.mark.parametrize(
    "texts, note",
    [
        (["12", "007"], ""),
        (["+420123456"], ""),
        (["602 123 456"], ""),
        (["192.168.100.200", "10.100.200.255"], ""),
        (["12E3", "1E5"], ""),
        (["12345678901234567890"], ""),
        (["NA", "US"], ""),
        (["2024-01-01", "2024-01-01 10:30"], ""),
        (["2024-01-01 10:30:00.123456"], ""),
        (["1", "2", "12kg"], "'12kg' is not like them"),
        (["01/02/2024", "03/04/2024"], "day-first or month-first"),
        (["kg", "1", "2"], "'kg' is not like them"),
        (["01/02/24"], "two digits"),
        (["1,234", "5,000"], "thousands or decimals"),
    ],
)
def test_what_could_be_misread_stays_text(texts, note, capsys):
    found, notes = column(texts, capsys)
    assert found == texts and note in notes


def test_what_is_ambiguous_can_be_settled(capsys):
    assert column(["01/02/2024"], capsys, "--date-order", "month")[0] == [date(2024, 1, 2)]
    assert column(["1.234"], capsys, delimiter=",")[0] == [D("1.234")]
    assert column(["1.234"], capsys, delimiter=";")[0] == ["1.234"]


def test_decimal_commas_in_one_column_put_the_points_of_another_in_doubt(capsys):
    Path("x.csv").write_text("count\tprice\n1.234\t2,5\n")
    frame, notes = inferred("x.csv", capsys)
    assert frame.rows() == [("1.234", D("2.5"))] and "thousands or decimals" in notes


@pytest.mark.parametrize(
    "content",
    [
        "name,n\nAda,1.5\nBo,2.5\n",
        "\ufeffname\tn\r\nAda\t1.5\r\n\r\nBo\t2.5",
        "name;n\rAda;1,5\rBo;2,5\r",
        'Sales report\n\n"name"|"n"\n"Ada"|1.5\n"Bo"|2.5\n',
        "Sales,\n,\nname,n\nAda,1.5\nBo,2.5\n",
        "Sales\r\r\nname,n\r\r\nAda,1.5\r\r\nBo,2.5\r\r\n",
        "sep=;\nname;n\nAda;1.5\nBo;2.5\n",
    ],
)
def test_layouts(content, capsys):
    Path("x.csv").write_bytes(content.encode())
    assert inferred("x.csv", capsys)[0].to_dict(as_series=False) == {"name": ["Ada", "Bo"], "n": [D("1.5"), D("2.5")]}


@pytest.mark.parametrize(
    "content, names, height",
    [
        ("Ada,1\nBo,2\n", ("field1", "field2"), 2),
        ("town,2023,2024\nYork,1,2\n", ("town", "_2023", "_2024"), 1),
        (",a,a\n0,1,2\n", ("field1", "a", "a2"), 1),
        ("price\n1,5\n2,5\n", ("price",), 2),
        ("price\n1\n2\n1,5\n2,5\n3,5\n", ("price",), 5),
        ("1\n2\n1,5\n2,5\n3,5\n", ("field1",), 5),
        ("name\nAda\nLee, Bo\nNg, Cy\nOrr, Di\n", ("name",), 4),
        ("name\nLee,Bo\nAda\nNg,Cy\nOrr,Di\nPo,Ed\n", ("name",), 5),
        ("street\nHigh St\nMain St,5\nLow St,7\n", ("street",), 3),
        ("tags\nred\nred;blue\nblue;grey\ntan;grey\n", ("tags",), 4),
        ("name,\nAda,\nBo,left\nCy,\n", ("name", "field2"), 3),
        ("People\nof May\nname,note\nAda,\nBo,\n", ("name", "note"), 2),
        ("People\nname,town\nAda,York\n", ("name", "town"), 1),
        ("People\nof May\nby age\nname, age\nAda, 30\n", ("name", "age"), 1),
        ("id,name,n\n1,a,2,\n3,b,,\n", ("id", "name", "n", "field4"), 2),
        (
            "name,town,,,\nAda,York,,,\nBo,Rome,ask,him,again\nCy,Oslo,,,\nDi,Bern,,,\n",
            ("name", "town", "field3", "field4", "field5"),
            4,
        ),
        ("name,n,,,\nAda,1,,,\nBo,2,ask,him,again\nCy,3,,,\n", ("name", "n", "field3", "field4", "field5"), 3),
        ("Account,12345\nCurrency,EUR\n\nday,sum\n2024-01-01,5\n2024-01-02,6\n", ("day", "sum"), 2),
        ("Sales, by Ada, page 1\nid,name\n1,Ada\n2,Bo\n", ("id", "name"), 2),
        (",Q1,,Q2,\ntown,a,b,c,d\nYork,1,2,3,4\n", ("town", "a", "b", "c", "d"), 1),
        ("name,n\nAda,1\n\nBo,none\nCy,3\nDi,4\n", ("name", "n"), 4),
        ("name,n\n\nBo,none\nCy,3\nDi,4\n", ("name", "n"), 3),
        ("Ada,1\n\nBo,none\nCy,3\nDi,4\n", ("field1", "field2"), 4),
        ("id,name\n1,Ada\n\ntown,n\nYork,3\nRome,4\n", ("id", "name"), 4),
        ("a,b\n", ("a", "b"), 0),
    ],
)
def test_headers(content, names, height, capsys):
    Path("x.csv").write_text(content)
    assert (fourleaf.infer("x.csv").names, inferred("x.csv", capsys)[0].height) == (names, height)


def test_records_above_longer_ones_are_no_title():
    Path("x.csv").write_text("name,city\nAda,York\nBo,Brno\nCy,Ghent,1\nDi,Oslo,2\nEd,Rome,3\n")
    metadata = fourleaf.infer("x.csv")
    assert (metadata.names, metadata.skip_source_rows) == (("name", "city"), 1)


def test_utf16_without_a_mark_is_sniffed_as_it_is_read():
    Path("x.csv").write_text("name;n\nAda;1\n", "utf-16-be")
    assert fourleaf.infer("x.csv", charset="UTF-16").names == ("name", "n")


def test_a_workbook(capsys):
    with xlsxwriter.Workbook("x.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Stock")
        sheet.write_row("A3", ["zip", "unit price", "day", "sold", "n"])
        sheet.write_row("B4", [1.1 * 3, date(2024, 2, 1), True, 4])
        sheet.write_row("B5", ["N/A", date(2024, 2, 2), False, 5])
        sheet.write_column("A4", [501, 12345], book.add_format({"num_format": "00000"}))
    assert inferred("x.xlsx", capsys)[0].rows() == [
        ("00501", D("3.3"), date(2024, 2, 1), True, 4),
        ("12345", None, date(2024, 2, 2), False, 5),
    ]


def test_view_marks_bad_records_and_keeps_control_characters_off_the_terminal(capsys):
    Path("x.csv").write_text("n,name\n1,Ada\n")
    inferred("x.csv", capsys)
    Path("x.csv").write_text("n,name\n1,\x1b[2J\nx,Bo\n30,Cy\n4,Di\n")
    assert execute(["view", "x.csv", "--meta", "x.fmt", "-n", "3"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines.pop(5).startswith("    ^ field n, value 'x'")
    assert lines[3:] == [" 1     1  \\x1b[2J", "!2  x,Bo", " 3    30  Cy", "The first 3 records, 1 bad"]


@pytest.mark.parametrize("command", ["infer", "view"])
@pytest.mark.parametrize("name, content", [("x.csv", b""), ("x.csv", b"\0\1"), ("x.xlsx", b"a"), ("x.parquet", b"a")])
def test_what_is_no_table_is_refused(command, name, content, capsys):
    Path(name).write_bytes(content)
    assert execute([command, name]) == 1
    error = capsys.readouterr().err
    assert name in error and "fault" not in error
    assert [path.name for path in Path().iterdir()] == [name]

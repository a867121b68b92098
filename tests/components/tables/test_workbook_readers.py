import zipfile
from datetime import datetime

import pytest
import xlsxwriter
import xlwt
from support.tables import AT, mapping, read, reading, workbook, writing

from fourleaf.components.spreadsheets import xlsx_parts
from fourleaf.components.spreadsheets.display import displayed

READER = "SPREADSHEET_READER"
PARTS = "id:integer name"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def with_sheet_xml(folder, xml):
    workbook(folder / "plain.xlsx", S=[])
    with zipfile.ZipFile(folder / "plain.xlsx") as old, zipfile.ZipFile(folder / "in.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, xml if name.endswith("sheet1.xml") else old.read(name))


def ods(path, rows):
    spaces = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for one in ("office", "table", "text")
    )
    cell = "<table:table-cell office:value-type={}><text:p>{}</text:p></table:table-cell>"
    body = "".join(f"<table:table-row>{''.join(cell.format(*one) for one in row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )


@pytest.fixture(params=["xlsx", "xls", "ods"])
def prices(request, tmp_path):
    """The same sheet in each kind of file, under a name that does not tell."""
    rows = [["price", "day"], [(1234.5, "$#,##0.00"), (datetime(2024, 1, 31), "d mmm yyyy")]]
    if request.param == "xlsx":
        workbook(tmp_path / "in", S=rows)
    elif request.param == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("S")
        for column, (title, (value, format)) in enumerate(zip(*rows, strict=True)):
            sheet.write(0, column, title)
            sheet.write(1, column, value, xlwt.easyxf(num_format_str=format))
        book.save(tmp_path / "in")
    else:
        values = [
            ('"currency" office:value="1234.5"', "$1,234.50"),
            ('"date" office:date-value="2024-01-31"', "31 Jan 2024"),
        ]
        ods(tmp_path / "in", [[('"string"', title) for title in rows[0]], values])
    return "in"


def test_values_typed_displayed_and_raw(tmp_path, prices):
    assert read(tmp_path, READER, prices, "price:decimal(8,2) day:date") == ["1234.50|2024-01-31"]
    assert read(tmp_path, READER, prices, "price day") == ["$1,234.50|31 Jan 2024"]
    raw = [{"name": name, "format": "excel:raw"} for name in ("price", "day")]
    assert read(tmp_path, READER, prices, raw) == ["1234.5|45322"]


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [("Feb", "2"), ("2", "3"), ("*", "123"), ("?a*", "13"), ("1-*", "23"), ("Mar;0", "31")],
)
def test_sheets_by_name_pattern_and_position(tmp_path, sheet, expected):
    workbook(tmp_path / "in.xlsx", Jan=[["id"], [1]], Feb=[["id"], [2]], Mar=[["id"], [3]])
    assert read(tmp_path, READER, "in.xlsx", "id:integer", sheet=sheet) == list(expected)


def test_titles_blank_rows_and_the_order_of_columns_do_no_harm(tmp_path):
    rows = [["Parts in stock"], [], [None, " Name ", "other", "ID"], [None, "a", 0, " 1 "], [], [None, "b", 0, 2.0]]
    workbook(tmp_path / "in.xlsx", S=rows)
    assert read(tmp_path, READER, "in.xlsx", PARTS) == ["1|a", "2|b"]
    assert read(tmp_path, READER, "in.xlsx", PARTS, keepBlankRows=True) == ["1|a", "|", "2|b"]
    assert "no sheet T" in reading(tmp_path, READER, "in.xlsx", PARTS, sheet="T").failure().message
    assert "no heading" in reading(tmp_path, READER, "in.xlsx", "size colour").failure().message


@pytest.mark.parametrize(
    ("rows", "layout"),
    [
        ([[1, "a"], [2, "b"]], mapping({"ORDER": "A1:inf1"}, skip=0)),
        ([["name", "id"], [], ["a", 1], ["b", 2]], mapping({"NAME": "A1:B1"}, skip=2)),
        ([["x", 1, 2], ["y", "a", "b"]], mapping({"id": "A1", "name": "A2"}, orientation="HORIZONTAL")),
        ([[1], ["a"], [2], ["b"]], mapping({"id": "A1", "name": "A2"}, skip=0, step=2)),
    ],
)
def test_mappings(tmp_path, rows, layout):
    workbook(tmp_path / "in.xlsx", S=rows)
    assert read(tmp_path, READER, "in.xlsx", PARTS, mapping=layout) == ["1|a", "2|b"]


def test_bad_cells_are_rejected_and_counted(tmp_path):
    workbook(tmp_path / "in.xlsx", S=[["id"], [1], [1.5], ["12 kg"], ["#N/A"], ["=1+1"], [3e9], [0.1 * 3 * 10]])
    assert "sheet S, cell A3" in reading(tmp_path, READER, "in.xlsx", "id:integer").failure().message
    graph = reading(tmp_path, READER, "in.xlsx", "id:integer", dataPolicy="controlled")
    graph.capture("READ:1", writeAsIs=True)
    result = graph.run()
    assert result.lines("READ") == ["1", "3"]
    assert [line.split("|")[5:8:2] for line in result.lines("READ:1")] == [
        ["A3", "Numeric"],
        ["A4", "String"],
        ["A5", "Error"],
        ["A6", "Formula"],
        ["A7", "Numeric"],
    ]
    notes = next(one.notes for one in result.report.components if one.id == "READ")
    assert notes == {"read": 7, "accepted": 2, "rejected": 5}


def test_1904_dates_rich_text_results_and_merged_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["group", "at", "text"])
        sheet.merge_range("A2:A3", "g")
        sheet.write_datetime("B2", datetime(2024, 1, 31, 12), book.add_format({"num_format": 22}))
        sheet.write_rich_string("C2", "a & ", book.add_format({"bold": True}), "b")
        sheet.write_formula("C3", '="x"', value="x")
    assert read(tmp_path, READER, "in.xlsx", ["group", AT, "text"]) == ["g|2024-01-31 12:00:00|a & b", "||x"]
    assert read(tmp_path, READER, "in.xlsx", "group text", fillMergedCells=True) == ["g|a & b", "g|x"]


def test_xml_as_other_programs_write_it_is_read_and_changed(tmp_path):
    text = '<x:c t="inlineStr"><x:is><x:t>{}</x:t></x:is></x:c>'.format
    rows = f"<x:row>{text('id')}{text('name')}</x:row><!-- <x:c> --><x:row>\n <x:c s='0' r='A2'>\n<x:v>1</x:v></x:c>"
    rows += f"{text('<![CDATA[<a>]]>')}</x:row>"
    with_sheet_xml(tmp_path, f'<x:worksheet xmlns:x="{MAIN}"><x:sheetData>{rows}</x:sheetData></x:worksheet>')
    assert read(tmp_path, READER, "in.xlsx", PARTS) == ["1|<a>"]
    writing(tmp_path, "SPREADSHEET_WRITER", "in.xlsx", PARTS, ["2|b"], sheet="S", append=True).run()
    assert read(tmp_path, READER, "in.xlsx", PARTS) == ["1|<a>", "2|b"]


@pytest.mark.parametrize("copies", [1, 60_000])
def test_cells_as_other_programs_write_them(tmp_path, copies):
    cells = {
        ' t="inlineStr"><v>a</v>': "a",
        ' t="inlineStr"><f>"b"</f><v>b</v>': "b",
        ' t="str"><is><t>c</t></is>': "c",
        "><is><r><t>d</t></r></is>": "d",
        "><v>9007199254740993</v>": "9007199254740993",
        "><is><t></t><r><t>e</t></r></is>": "e",
        "><is><t>f</t><r><t>g</t></r></is>": "fg",
    }
    bodies = ["><is><t>id</t></is>", *cells, *["><v>1</v>"] * copies]
    rows = "".join(f'<row r="{row}"><c r="A{row}"{body}</c></row>' for row, body in enumerate(bodies, 1))
    with_sheet_xml(tmp_path, f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>')
    assert read(tmp_path, READER, "in.xlsx", "id", numRecords=len(cells)) == list(cells.values())
    assert read(tmp_path, READER, "in.xlsx", "id:long", dataPolicy="lenient")[0] == "9007199254740993"


@pytest.mark.parametrize(("start", "expected"), [("<t></t>", "ab"), ("<t/>", "ab"), ("<t>x</t>", "xab")])
def test_a_shared_text_may_have_runs_after_its_plain_part(tmp_path, start, expected):
    with xlsxwriter.Workbook(tmp_path / "plain.xlsx") as book:
        book.add_worksheet().write_column("A1", ["name", "?"])
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as old, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace("<t>?</t>", f"{start}<r><t>a</t></r><r><t>b</t></r>"))
    assert read(tmp_path, READER, "in.xlsx", "name") == [expected]


def test_a_sheet_that_is_not_utf8_is_refused(tmp_path):
    rows = '<row r="1"><c r="A1" t="str"><v>é</v></c></row>'
    with_sheet_xml(tmp_path, f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'.encode("cp1252"))
    assert "not UTF-8" in reading(tmp_path, READER, "in.xlsx", "id").failure().message


def test_an_ods_error_that_is_saved_as_zero(tmp_path):
    zero = '"float" office:value="0"'
    ods(tmp_path / "in", [[('"string"', "n")], [(zero, "0")], [(zero, "#DIV/0!")], [(zero, "#0")]])
    assert read(tmp_path, READER, "in", "n:integer", dataPolicy="lenient") == ["0", "0"]
    assert "holds an error" in reading(tmp_path, READER, "in", "n:integer").failure().message


def test_ods_durations_are_read_as_those_of_xlsx(tmp_path):
    lengths = {"PT12H00M00S": 0.5, "PT24H00M00S": 1.0, "PT108H00M00.0S": 4.5, "-PT06H00M00S": -0.25, "P2DT360M": 2.25}
    cells = [(f'"time" office:time-value="{length}"', "shown") for length in lengths]
    ods(
        tmp_path / "in.ods",
        [[('"string"', "at"), ('"string"', "code")], *([one, ('"string"', "PT5H")] for one in cells)],
    )
    workbook(tmp_path / "in.xlsx", S=[["at"], *([(days, "[h]:mm:ss")] for days in lengths.values())])
    assert read(tmp_path, READER, "in.ods", "at:number") == list(map(str, lengths.values()))
    assert read(tmp_path, READER, "in.ods", [AT]) == read(tmp_path, READER, "in.xlsx", [AT])
    assert read(tmp_path, READER, "in.ods", "at code") == ["shown|PT5H"] * len(lengths)


def test_a_shared_formula_survives_the_loss_of_its_first_cell(tmp_path):
    rows = '<row r="1"><c r="A1"><f t="shared" ref="A1:A2" si="0">B1&lt;2</f><v>1</v></c></row>'
    rows += '<row r="2"><c r="A2"><f t="shared" si="0"/><v>1</v></c></row>'
    with_sheet_xml(tmp_path, f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>')
    writing(
        tmp_path, "SPREADSHEET_WRITER", "in.xlsx", "id", ["x"], sheet=0, mapping=mapping({"id": "A1"}, skip=0)
    ).run()
    assert b"<f>B2&lt;2</f>" in zipfile.ZipFile(tmp_path / "in.xlsx").read("xl/worksheets/sheet1.xml")


def test_blocks_skipping_and_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_parts, "BLOCK_BYTES", 3000)
    workbook(tmp_path / "in.xlsx", S=[["id", "name"], *([id, f"n{id}"] for id in range(200))])
    lines = [f"{id}|n{id}" for id in range(200)]
    assert read(tmp_path, READER, "in.xlsx", PARTS) == lines
    assert read(tmp_path, READER, "in.xlsx", PARTS, skipRecords=130, numRecords=45) == lines[130:175]


def test_incremental_reading(tmp_path):
    options = {"incrementalFile": "marks", "incrementalKey": "k"}
    for count, expected in ((2, ["0", "1"]), (2, []), (3, ["2"])):
        workbook(tmp_path / "in.xlsx", S=[["id"], *([id] for id in range(count))])
        assert read(tmp_path, READER, "in.xlsx", "id:integer", **options) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"metadataRow": 2},
        {"metadataRow": 2, "fieldMap": "$id:=id;$name:=#A;"},
        {"startRow": 2, "fieldMap": "$id:=#B;$name:=#A", "sheetName": "S"},
    ],
)
def test_the_older_reader(tmp_path, options):
    workbook(tmp_path / "in.xlsx", S=[["title"], ["name", "id"], ["a", 1], ["b", 2], ["total", 3]])
    assert read(tmp_path, "XLS_READER", "in.xlsx", PARTS, finalRow=4, **options) == ["1|a", "2|b"]


def test_an_xls_file_whose_parts_are_listed_out_of_order(tmp_path):
    writing(tmp_path, "SPREADSHEET_WRITER", "in.xls", PARTS, ["1|a"]).run()
    content = bytearray((tmp_path / "in.xls").read_bytes())
    entry = content.index("Workbook".encode("utf-16-le"))
    content[entry + 72 : entry + 76] = (2).to_bytes(4, "little")  # a shorter name follows, and should come before
    content[entry + 128 : entry + 195] = b"A".ljust(64, b"\0") + b"\4\0\2"
    (tmp_path / "in.xls").write_bytes(content)
    assert read(tmp_path, READER, "in.xls", PARTS) == ["1|a"]


def test_files_that_are_read_ahead_keep_their_order_and_their_errors(tmp_path):
    for number, suffix in enumerate(["xls", "xlsx", "xls", "xls", "xls"]):
        writing(tmp_path, "SPREADSHEET_WRITER", f"in{number}.{suffix}", PARTS, [f"{number}|a"]).run()
    assert read(tmp_path, READER, "in?.xls*", PARTS) == [f"{number}|a" for number in range(5)]
    (tmp_path / "in3.xls").write_bytes((tmp_path / "in3.xls").read_bytes()[:700])
    assert read(tmp_path, READER, "in?.xls*", PARTS, numRecords=3) == ["0|a", "1|a", "2|a"]
    assert reading(tmp_path, READER, "in?.xls*", PARTS).failure().file == "in3.xls"


@pytest.mark.parametrize("fields", ["id net gross", "id name town net gross"])
def test_a_header_of_two_rows(tmp_path, fields):
    rows = [
        ["id", "name", "town", "amount"],
        [None, None, None, "net", "gross"],
        ["id1", "name1", "town1", "net1", "gross1"],
    ]
    workbook(tmp_path / "in", S=rows)
    assert read(tmp_path, READER, "in", fields) == ["|".join(f"{name}1" for name in fields.split())]


def test_damaged_files_are_refused(tmp_path, prices):
    content = (tmp_path / prices).read_bytes()
    for damaged in (b"", b"id,name\n", content[:700], content[: len(content) // 3]):
        (tmp_path / prices).write_bytes(damaged)
        assert "workbook" in reading(tmp_path, READER, prices, "price").failure().message


@pytest.mark.parametrize(
    ("number", "format", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (2.675, "0.00", "2.68"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
        (1234.5, "#,##0.00 [$€-407]", "1,234.50 €"),
        (1234.5, "#,##0.00 USD", "1,234.50 USD"),
        (12.5, "CHF #,##0.00", "CHF 12.50"),
        (0.256, "0.0%", "25.6%"),
        (501, "00000", "00501"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (1234567, '0.0,,"M"', "1.2M"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.75, "# ?/?", "1 3/4"),
        (45322.75, "dddd, mmmm d, yyyy h:mm AM/PM", "Wednesday, January 31, 2024 6:00 PM"),
        (1.5, "[h]:mm", "36:00"),
    ],
)
def test_number_formats(number, format, text):
    assert displayed(float(number), format) == text


def test_many_cells_are_read_as_a_few_are(tmp_path, monkeypatch):
    """Many are cut up by the kernel."""
    monkeypatch.setattr("fourleaf.flatfile.reading._WORTH_COMPILING", 0)
    kinds = {
        "><v>1.5E2</v></c>": "150",
        ' t="inlineStr"><is><t>é &amp; a long text_x0041_</t></is></c>': "é & a long textA",
        ' s="0" t="inlineStr"><is><r><t>a</t></r><r><t xml:space="preserve"> b</t></r></is></c>': "a b",
        ' t="str"><f>A1&lt;2</f><v>yes</v></c>': "yes",
        ' t="b">\n <v>1</v></c>': "TRUE",
        ' t="e"><v>#N/A</v></c>': "#N/A",
        ' s="0"/>': "",
        "></c>": "",
    }
    cells = list(kinds) * 600
    rows = "".join(
        f'<row r="{row}"><c r="A{row}"><v>{row}</v></c><c r="AB{row}"{cell}</row>' for row, cell in enumerate(cells, 2)
    )
    heading = '<row r="1"><c r="A1" t="str"><v>id</v></c><c r="AB1" t="str"><v>name</v></c></row>'
    expected = [f"{row}|{kinds[cell]}" for row, cell in enumerate(cells, 2)]
    for last in ('<c r="A9"', "<c"):  # a cell without an address is left to Polars
        xml = f'<worksheet xmlns="{MAIN}"><sheetData>{heading}{rows}</sheetData></worksheet>'
        with_sheet_xml(tmp_path, xml.replace('<c r="A9"', last))
        assert read(tmp_path, READER, "in.xlsx", PARTS) == expected


def test_a_field_takes_the_heading_that_is_closest_to_its_name(tmp_path):
    workbook(tmp_path / "in.xlsx", S=[["Net margin %", "Net margin", "Sales %", "Sales $"], [0.25, 100, 0.5, 400]])
    assert read(tmp_path, READER, "in.xlsx", "net_margin") == ["100"]
    assert read(tmp_path, READER, "in.xlsx", [{"name": "sales", "label": "sales $"}]) == ["400"]
    error = reading(tmp_path, READER, "in.xlsx", "sales").failure()
    assert "both C1 and D1 are headed Sales % or Sales $" in error.message

import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
import xlrd
import xlsxwriter
import xlwt
from openpyxl.styles import Font
from python_calamine import CalamineWorkbook
from support.graphs import GraphBuilder
from support.tables import AT, mapping, read, workbook, writing

from fourleaf.components.spreadsheets import placing
from fourleaf.components.spreadsheets.references import Insertion, copied_formula
from fourleaf.model.settings import Tuning

KINDS = pytest.mark.parametrize("name", ["out.xlsx", "out.xls"])
PARTS = "id:integer name"


def write(folder, name, lines, fields=PARTS, type="SPREADSHEET_WRITER", **options):
    writing(folder, type, name, fields, lines, **options).run()
    return sheets(folder / name)


def sheets(path):
    """As a reader that shares no code with the writer sees them."""
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in book.sheet_names
    }


@KINDS
def test_cells_are_typed_and_read_back(tmp_path, name):
    fields = ["n:integer", "price:decimal(8,2)", "ratio:number", "ok:boolean", AT, "text"]
    lines = ["1|0.10|0.1|true|2024-02-29 13:14:15|007", "|||||x", "-2|-999999.99|1.0E-7|false|1900-02-28 00:00:00|"]
    assert write(tmp_path, name, lines, fields)["Sheet0"][:3] == [
        ["n", "price", "ratio", "ok", "at", "text"],
        [1, 0.1, 0.1, True, datetime(2024, 2, 29, 13, 14, 15), "007"],
        ["", "", "", "", "", "x"],
    ]
    assert read(tmp_path, "SPREADSHEET_READER", name, fields) == lines
    assert (tmp_path / name).read_bytes().startswith(b"PK") == name.endswith("x")


@KINDS
def test_what_a_cell_would_round_is_written_as_text(tmp_path, name):
    fields = ["id:long", "amount:decimal(20,4)", AT]
    lines = ["9007199254740993|1234567890123456.7891|1850-01-02 00:00:00", "1000000000000000000|12.5000|"]
    assert write(tmp_path, name, lines, fields)["Sheet0"][1:] == [lines[0].split("|"), [1e18, 12.5, ""]]
    assert read(tmp_path, "SPREADSHEET_READER", name, fields) == lines


@KINDS
def test_text_stays_text(tmp_path, name):
    texts = ["=1+1", "+A1", "<a>&amp;</a>", " padded ", "a\x01b", "_x0041_x0042_", "žluť 😀", "tab\there"]
    assert write(tmp_path, name, texts, [{"name": "text", "trim": False}])["Sheet0"][1:] == [[text] for text in texts]
    assert read(tmp_path, "SPREADSHEET_READER", name, "text") == texts


def test_dates_are_written_in_their_zone_and_format(tmp_path):
    fields = [
        {"name": "day", "type": "date", "format": "dd.MM.yyyy", "timeZone": "Asia/Tokyo"},
        {"name": "share", "type": "number", "format": "excel:0.0%"},
    ]
    assert write(tmp_path, "out.xlsx", ["31.01.2024|0.5"], fields)["Sheet0"][1] == [date(2024, 1, 31), 0.5]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.number_format for cell in sheet[2]] == ["yyyy-mm-dd", "0.0%"]
    assert (sheet["A1"].font.b, sheet["A2"].font.b) == (True, False)


@KINDS
def test_a_field_gives_each_cell_its_format(tmp_path, name):
    layout = mapping({"value/style": "A1"})
    write(tmp_path, name, ["0.5|0%", "0.5|", "0.5|0.000"], "value:number style", mapping=layout)
    assert read(tmp_path, "SPREADSHEET_READER", name, "value") == ["50%", "0.5", "0.500"]


@KINDS
def test_too_long_a_text_is_an_error(tmp_path, name):
    error = writing(tmp_path, "SPREADSHEET_WRITER", name, "text", ["é" * 32767, "😀" * 16384]).failure()
    assert ("32,767 characters" in error.message, error.record, error.field) == (True, 2, "text")
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(("name", "last"), [("out.xlsx", 1048576), ("out.xls", 65536)])
def test_too_many_rows_are_an_error(tmp_path, name, last):
    options = {"mapping": mapping({"id": f"A{last - 1}"}), "writeMode": "CREATE_FILE_IN_MEMORY"}
    writing(tmp_path, "SPREADSHEET_WRITER", name, PARTS, ["1|a"], **options).run()
    error = writing(tmp_path, "SPREADSHEET_WRITER", name, PARTS, ["1|a", "2|b"], **options).failure()
    assert f"{last + 1:,} rows are needed" in error.message
    assert read(tmp_path, "SPREADSHEET_READER", name, "id:integer", mapping=options["mapping"]) == ["1"]


@KINDS
def test_each_key_gets_a_sheet_with_a_valid_name(tmp_path, name):
    lines = ["1|a/b", "2|A?B", "3|", "4|a/b", f"5|{'x' * 40}", f"6|{'x' * 41}"]
    assert write(tmp_path, name, lines, sheet="$name", excludeFields="name") == {
        "a_b": [["id"], [1], [4]],
        "A_B (2)": [["id"], [2]],
        "(blank)": [["id"], [3]],
        "x" * 31: [["id"], [5]],
        "x" * 27 + " (2)": [["id"], [6]],
    }


@KINDS
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[3, "c"], [2, "b"]]),
        ({"writeMode": "APPEND_TO_SHEET_IN_MEMORY"}, [[1, "a"], [2, "b"], [3, "c"]]),
        ({"writeMode": "INSERT_INTO_SHEET_IN_MEMORY"}, [[3, "c"], [1, "a"], [2, "b"]]),
        ({"writeMode": "OVERWRITE_SHEET_IN_STREAM"}, [[3, "c"]]),
        ({"existingSheetsActions": "CLEAR_SHEETS"}, [[3, "c"]]),
    ],
)
def test_write_modes_keep_the_other_sheets(tmp_path, name, options, expected):
    write(tmp_path, name, ["1|a", "2|b"], sheet="Parts")
    write(tmp_path, name, ["9|z"])
    assert write(tmp_path, name, ["3|c"], sheet="parts", **options) == {
        "Parts": [["id", "name"], *expected],
        "Sheet1": [["id", "name"], [9, "z"]],
    }


@pytest.mark.parametrize(
    "options", [{"writeMode": "CREATE_FILE_IN_STREAM"}, {"existingSheetsActions": "REMOVE_SHEETS"}]
)
def test_a_new_file_replaces_whatever_is_there(tmp_path, options):
    (tmp_path / "out.xlsx").write_text("no workbook")
    assert "no xlsx, xls or ods" in writing(tmp_path, "SPREADSHEET_WRITER", "out.xlsx", PARTS, []).failure().message
    assert write(tmp_path, "out.xlsx", [], sheet=1, **options) == {"Sheet0": [], "Sheet1": [["id", "name"]]}


def test_records_are_not_appended_under_other_headings(tmp_path):
    workbook(tmp_path / "out.xlsx", S=[["name", "id"], ["a", 1]])
    options = {"sheet": "S", "writeMode": "APPEND_TO_SHEET_IN_MEMORY"}
    assert "by name" in writing(tmp_path, "SPREADSHEET_WRITER", "out.xlsx", PARTS, ["2|b"], **options).failure().message
    found = write(tmp_path, "out.xlsx", ["2|b"], mapping=mapping({"NAME": "A1:inf1"}), **options)
    assert found["S"] == [["name", "id"], ["a", 1], ["b", 2]]


@KINDS
def test_records_across_and_over_several_rows(tmp_path, name):
    across = mapping({"id": "A1", "name": "A2"}, orientation="HORIZONTAL")
    assert write(tmp_path, name, ["1|a", "2|b"], mapping=across)["Sheet0"] == [["id", 1, 2], ["name", "a", "b"]]
    stacked = mapping({"id": "A1", "name": "A2"}, skip=0, step=2)
    assert write(tmp_path, name, ["1|a", "2|b"], mapping=stacked)["Sheet1"] == [[1], ["a"], [2], ["b"]]
    overlapping = mapping({"id": "A1", "name": "A2"}, skip=0)
    error = writing(tmp_path, "SPREADSHEET_WRITER", name, PARTS, ["1|a", "2|b"], mapping=overlapping).failure()
    assert "both id and name would be written to A2" in error.message


def test_a_template_grows_with_its_formulas_chart_and_styles(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "template.xlsx") as book:
        sheet, other = book.add_worksheet("My data"), book.add_worksheet("Totals")
        sheet.write_row("A1", ["name", "id", "double"])
        sheet.write_blank("B2", None, book.add_format({"italic": True, "num_format": "0.0"}))
        sheet.write_formula("C2", "=B2*$B$5")
        sheet.merge_range("D2:E2", "")
        sheet.write_formula("B3", "=SUM(B2:B2)", value=0)
        sheet.merge_range("A4:C4", "footer")
        sheet.write("B5", 2)
        sheet.data_validation("B2", {"validate": "integer", "criteria": ">", "value": 0})
        sheet.write_comment("A4", "note")
        other.write_formula("A1", "='My data'!B3+B3", value=0)
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "='My data'!$B$2:$B$2"})
        other.insert_chart("C3", chart)
    options = {"templateFileURL": "template.xlsx", "sheet": 0, "writeMode": "INSERT_INTO_SHEET_IN_MEMORY"}
    write(tmp_path, "out.xlsx", ["1|a", "2|b", "3|c"], mapping=mapping({"NAME": "A1:C1"}), **options)
    sheet, other = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert list(sheet.iter_rows(2, max_col=3, values_only=True)) == [
        ("a", 1, "=B2*$B$7"),
        ("b", 2, "=B3*$B$7"),
        ("c", 3, "=B4*$B$7"),
        (None, "=SUM(B2:B4)", None),
        ("footer", None, None),
        (None, 2, None),
    ]
    assert (sheet["B4"].font.i, sheet["B4"].number_format, sheet["A6"].comment.text) == (True, "0.0", "note")
    assert sorted(map(str, sheet.merged_cells)) == ["A6:C6", "D2:E2", "D3:E3", "D4:E4"]
    assert str(sheet.data_validations.dataValidation[0].sqref) == "B2:B4"
    assert other["A1"].value == "='My data'!B5+B3"
    assert b"$B$2:$B$4" in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/charts/chart1.xml")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx", data_only=True)["Totals"]["A1"].value is None


def test_a_template_keeps_its_own_headings(tmp_path):
    workbook(tmp_path / "template.xlsx", S=[["Number"]])
    found = write(tmp_path, "out.xlsx", ["1|a"], templateFileURL="template.xlsx", sheet="S")
    assert found == {"S": [["Number", ""], [1, "a"]]}


def test_a_table_takes_in_appended_rows_and_dates_follow_the_1904_system(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "out.xlsx", {"date_1904": True}) as book:
        book.add_worksheet("S").add_table("A1:A2", {"columns": [{"header": "at"}], "data": [["never"]]})
    found = write(tmp_path, "out.xlsx", ["2024-01-31"], "at:date", sheet="S", append=True)
    assert found["S"] == [["at"], ["never"], [date(2024, 1, 31)]]
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["S"].tables["Table1"].ref == "A1:A3"


def test_each_record_fills_a_form_of_its_own(tmp_path):
    form = workbook(tmp_path / "form.xlsx", Form=[["Number", "?"], ["Name", "?"]])
    form["Form"]["B2"].font = Font(italic=True)
    form.save(tmp_path / "form.xlsx")
    options = {"templateFileURL": "form.xlsx", "sheet": "Form", "mapping": mapping({"id": "B1", "name": "B2"}, skip=0)}
    writing(tmp_path, "SPREADSHEET_WRITER", "form#.xlsx", PARTS, ["1|a", "2|"], partitionKey="id", **options).run()
    assert sheets(tmp_path / "form0.xlsx") == {"Form": [["Number", 1], ["Name", "a"]]}
    assert sheets(tmp_path / "form1.xlsx") == {"Form": [["Number", 2], ["Name", ""]]}
    assert openpyxl.load_workbook(tmp_path / "form0.xlsx").active["B2"].font.i


def test_an_xls_template_keeps_its_styles_and_one_with_formulas_is_refused(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    sheet.write(1, 0, None, xlwt.easyxf("font: italic on", "0.0"))
    sheet.write_merge(2, 2, 0, 1, "footer")
    book.save(tmp_path / "template.xls")
    options = {"templateFileURL": "template.xls", "sheet": "S", "writeMode": "INSERT_INTO_SHEET_IN_MEMORY"}
    found = write(tmp_path, "out.xls", ["1|a", "2|b"], **options)
    assert found["S"] == [["id", "name"], [1, "a"], [2, "b"], ["footer", ""]]
    result = xlrd.open_workbook(tmp_path / "out.xls", formatting_info=True)
    assert result.font_list[result.xf_list[result[0].cell_xf_index(2, 0)].font_index].italic
    assert result[0].merged_cells == [(3, 4, 0, 2)]
    sheet.write(5, 0, xlwt.Formula("1+1"))
    book.save(tmp_path / "template.xls")
    assert "has formulas" in writing(tmp_path, "SPREADSHEET_WRITER", "out.xls", PARTS, [], **options).failure().message


def test_an_xls_file_keeps_hidden_rows_and_the_styles_of_columns_and_a_protected_one_is_refused(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    sheet.write(5, 3, "private")
    sheet.row(5).hidden = sheet.row(5).level = 1
    sheet.col(0).set_style(xlwt.easyxf("font: italic on"))
    book.save(tmp_path / "out.xls")
    write(tmp_path, "out.xls", ["1|a"], sheet="S", writeMode="INSERT_INTO_SHEET_IN_MEMORY")
    result = xlrd.open_workbook(tmp_path / "out.xls", formatting_info=True)
    assert [(row, info.outline_level) for row, info in result[0].rowinfo_map.items() if info.hidden] == [(6, 1)]
    styles = (result[0].colinfo_map[0].xf_index, result[0].cell_xf_index(1, 0))
    assert all(result.font_list[result.xf_list[style].font_index].italic for style in styles)
    sheet.protect = True
    book.save(tmp_path / "out.xls")
    assert "has protections" in writing(tmp_path, "SPREADSHEET_WRITER", "out.xls", PARTS, []).failure().message


def test_no_emoji_is_cut_in_two_in_an_xls_file(tmp_path):
    texts = ["😀" * 9000, *(f"😀{number}🍀" for number in range(3000))]
    assert write(tmp_path, "out.xls", texts, "text")["Sheet0"][1:] == [[text] for text in texts]
    assert xlrd.open_workbook(tmp_path / "out.xls")[0].col_values(0, 1) == texts


def test_too_many_formats_for_an_xls_file_are_an_error(tmp_path):
    lines = [f'1|0"{number}"' for number in range(4100)]
    graph = writing(tmp_path, "SPREADSHEET_WRITER", "out.xls", PARTS, lines, mapping=mapping({"id/name": "A1"}))
    assert "4,094 formats" in graph.failure().message


@KINDS
def test_the_older_writer(tmp_path, name):
    options = {"type": "XLS_WRITER", "sheetName": "S", "namesRow": 1, "firstDataRow": 3, "firstColumn": "b"}
    write(tmp_path, name, ["8|y", "9|z"], **options)
    write(tmp_path, name, ["1|a"], **options)
    write(tmp_path, name, ["5|e"], type="XLS_WRITER")
    assert write(tmp_path, name, ["2|b"], append=True, **options) == {
        "S": [["", "id", "name"], ["", "", ""], ["", 1, "a"], ["", 2, "b"]],
        "Sheet1": [[5, "e"]],
    }


@pytest.mark.parametrize("formatter", ["auto", "XLS"])
def test_a_workbook_goes_to_the_dictionary(tmp_path, formatter):
    graph = writing(tmp_path, "SPREADSHEET_WRITER", "dict:book:discrete", PARTS, ["1|a"], formatterType=formatter)
    graph.declare('<Dictionary><Entry name="book" type="byte" output="true"/></Dictionary>')
    content = graph.run().report.dictionary["book"]
    assert content.startswith(b"PK") == (formatter == "auto")
    assert CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(
        0, load_merged_cells=False
    ).to_python()[1] == [1, "a"]


def test_a_workbook_goes_through_a_port(tmp_path):
    graph = writing(tmp_path, "SPREADSHEET_WRITER", "port:$0.file:discrete", PARTS, ["1|a", "2|b"], recordsPerFile=1)
    graph.node("READ", "SPREADSHEET_READER", fileURL="port:$0.file:discrete")
    graph.edge("WRITE", "READ", graph.record("file:byte"))
    graph.capture("READ", graph.record(PARTS))
    assert graph.run().lines("READ") == ["1|a", "2|b"]


def test_the_inner_cells_of_an_xls_row_are_as_the_outer_ones(tmp_path):
    fields = ["id:long", "price:decimal(8,2)", "ratio:number", {"name": "day", "type": "date"}, "name", "ok:boolean"]
    rows = [["1", "0.10", "1.0E-7", "2024-02-29", "žluť", ""], ["", "", "", "", "", "true"]]
    found = []
    for turn in range(len(fields)):
        lines = ["|".join(row[turn:] + row[:turn]) for row in rows]
        writing(tmp_path, "SPREADSHEET_WRITER", f"{turn}.xls", fields[turn:] + fields[:turn], lines).run()
        book = xlrd.open_workbook(tmp_path / f"{turn}.xls", formatting_info=True)
        columns = (book.sheet_by_index(0).col(column) for column in range(len(fields)))
        found.append({head.value: [(cell.ctype, cell.value) for cell in cells] for head, *cells in columns})
    assert found[0]["day"] == [(xlrd.XL_CELL_DATE, 45351), (xlrd.XL_CELL_BLANK, "")]
    assert all(one == found[0] for one in found)


def test_windows_spilling_and_batches_change_no_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(placing, "WINDOW_CELLS", 6)
    workbook(tmp_path / "out.xlsx", S=[[None, None, row] for row in range(15)])
    lines = [f"{id}|n{id}" for id in range(10)]
    writing(tmp_path, "SPREADSHEET_WRITER", "out.xlsx", PARTS, lines, sheet="S").run(
        tuning=Tuning(batch_rows=1, memory=600)
    )
    expected = [["id", "name"], *([id, f"n{id}"] for id in range(10)), *[["", ""]] * 4]
    assert sheets(tmp_path / "out.xlsx")["S"] == [[*cells, row] for row, cells in enumerate(expected)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fileURL": "out.ods"}, "read but not written"),
        ({"sheet": "$nme"}, "no field nme"),
        ({"mapping": mapping({"id": "1A"})}, "not the address of a cell"),
    ],
)
def test_check_finds_mistakes(tmp_path, options, message):
    graph = GraphBuilder(tmp_path)
    graph.node("WRITE", "SPREADSHEET_WRITER", **{"fileURL": "out.xlsx"} | options)
    graph.feed("WRITE", graph.record(PARTS), [])
    assert message in str(graph.problems()[0])


@pytest.mark.parametrize(
    ("formula", "inserted", "copied"),
    [
        ("A2+$A$3+LOG10(A9)", "A2+$A$13+LOG10(A19)", "B3+$A$3+LOG10(B10)"),
        ('SUM(A1:A2,C:C,3:4)&"A3"', 'SUM(A1:A12,C:C,13:14)&"A3"', 'SUM(B2:B3,D:D,4:5)&"A3"'),
        (
            "S!A3+T!A3+'A3 x'!A3+[1]S!A3+Tab[A3]",
            "S!A13+T!A3+'A3 x'!A3+[1]S!A3+Tab[A3]",
            "S!B4+T!B4+'A3 x'!B4+[1]S!B4+Tab[A3]",
        ),
    ],
)
def test_references_move(formula, inserted, copied):
    assert Insertion("S", False, at=2, count=10, copied=1).formula(formula, "S") == inserted
    assert copied_formula(formula, 1, 1) == copied


def test_fields_are_not_appended_under_each_others_headings_however_those_are_spelled(tmp_path):
    workbook(tmp_path / "out.xlsx", S=[["Name", "ID"], ["nut", 1]])
    graph = writing(tmp_path, "SPREADSHEET_WRITER", "out.xlsx", PARTS, ["2|bolt"], sheet="S", append=True)
    assert "would go under Name, in A1" in graph.failure().message


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.xls.xlsx", "sheet"), ("a.xltx", "template"), ("a.xlsm", "sheet.macroEnabled")],
)
def test_a_workbook_is_of_the_kind_that_its_name_says(tmp_path, name, kind):
    for _ in range(2):  # the second run changes the file
        writing(tmp_path, "SPREADSHEET_WRITER", name, PARTS, ["1|nut"]).run()
        with zipfile.ZipFile(tmp_path / name) as archive:
            assert f".{kind}.main+xml" in archive.read("[Content_Types].xml").decode()


def test_a_template_with_macros_makes_only_a_file_that_can_hold_them(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "form.xlsm") as book:
        book.add_worksheet("S")
        book.add_vba_project(io.BytesIO(b"macros"), is_stream=True)
    options = {"templateFileURL": "form.xlsm", "sheet": "S"}
    graph = writing(tmp_path, "SPREADSHEET_WRITER", "out.xlsx", PARTS, ["1|nut"], **options)
    assert "name the output .xlsm" in graph.failure().message
    assert write(tmp_path, "out.xlsm", ["1|nut"], **options) == {"S": [["id", "name"], [1, "nut"]]}


def test_a_format_from_a_field_may_be_unfit(tmp_path):
    layout = mapping({"id/name": "A1"})
    graph = writing(tmp_path, "SPREADSHEET_WRITER", "out.xlsx", PARTS, ["1|0\x01"], mapping=layout)
    assert "control character" in graph.failure().message

"""What stands around the records in a template or an older file."""

import io
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
from support.tables import mapping, writing

INSERT = {"writeMode": "INSERT_INTO_SHEET_IN_MEMORY"}
CLEAR = {"existingSheetsActions": "CLEAR_SHEETS"}


def three_records(folder, **options):
    options = {"sheet": "S"} | options
    return writing(folder, "SPREADSHEET_WRITER", "out.xlsx", "id:integer name", ["1|a", "2|b", "3|c"], **options)


def filled(folder, **options):
    """The records go into row 2 of template.xlsx, which pushes what is below down by two."""
    three_records(folder, templateFileURL="template.xlsx", **INSERT, **options).run()


def first_sheet(folder):
    return openpyxl.load_workbook(folder / "out.xlsx").worksheets[0]


def found(folder, part, pattern):
    with zipfile.ZipFile(folder / "out.xlsx") as archive:
        return re.findall(pattern, archive.read(f"xl/{part}").decode())


def rewrite(path, changes, added):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name, xml in ({name: old.read(name).decode() for name in old.namelist()} | added).items():
            new.writestr(name, xml.replace(*changes.get(name, ("", ""))))


@pytest.fixture
def book(tmp_path):
    book = xlsxwriter.Workbook(tmp_path / "template.xlsx")
    book.add_worksheet("S").write_row("A1", ["id", "name"])
    return book


@pytest.fixture
def sheet(book):
    return book.get_worksheet_by_name("S")


def test_the_repeated_row_keeps_its_style_and_the_meaning_of_its_formulas(tmp_path, book, sheet):
    sheet.set_row(1, None, book.add_format({"italic": True}))
    sheet.write_row("C2", ["=A2/SUM(A$2:A$2)", "=SUM(A$2:A2)", "=A2*YTD2024*FY20240101"])
    book.close()
    filled(tmp_path)
    row = first_sheet(tmp_path)[3]
    assert [cell.value for cell in row] == [2, "b", "=A3/SUM(A$2:A$4)", "=SUM(A$2:A3)", "=A3*YTD2024*FY20240101"]
    assert all(cell.font.i for cell in row)


def test_rules_links_and_page_breaks_follow_their_cells(tmp_path, book, sheet):
    sheet.conditional_format("A2:B2", {"type": "formula", "criteria": "=SUM($A2:$B2)>MAX($A$2:$A$2)"})
    sheet.conditional_format("A3", {"type": "formula", "criteria": "=SUM(A2:A2)"})
    sheet.conditional_format("C2", {"type": "data_bar", "max_type": "formula", "max_value": "=$A$9"})
    sheet.write_url("D1", "internal:S!A9")
    sheet.write_url("E1", "external:other.xlsx#S!A9")
    sheet.set_h_pagebreaks([1, 5])
    book.close()
    filled(tmp_path)
    result = first_sheet(tmp_path)
    rules = {str(one.sqref): one.rules[0] for one in result.conditional_formatting}
    assert rules["A2:B4"].formula == ["SUM($A2:$B2)>MAX($A$2:$A$4)"]
    assert rules["A5"].formula == ["SUM(A2:A4)"]
    assert rules["C2:C4"].dataBar.cfvo[1].val == "$A$11"
    assert [result[cell].hyperlink.location for cell in ("D1", "E1")] == ["S!A11", "S!A9"]
    assert [one.id for one in result.row_breaks.brk] == [1, 7]


def test_each_row_gets_a_sparkline(tmp_path, book, sheet):
    sheet.add_sparkline("D2", {"range": "S!A2:C2"})
    sheet.add_sparkline("D3", {"range": "S!A2:A2"})
    book.close()
    filled(tmp_path)
    lines = found(tmp_path, "worksheets/sheet1.xml", "<xm:f>(.*?)</xm:f><xm:sqref>(.*?)<")
    assert sorted(lines) == [("S!A2:A4", "D5"), ("S!A2:C2", "D2"), ("S!A3:C3", "D3"), ("S!A4:C4", "D4")]


def test_a_series_of_one_cell_grows_and_drawings_keep_their_size(tmp_path, book, sheet):
    for cell in ("D1", "D20"):
        chart = book.add_chart({"type": "line"})
        chart.add_series({"name": "=S!$B$2", "values": "=S!$A$2"})
        sheet.insert_chart(cell, chart)
    book.close()
    filled(tmp_path)
    assert found(tmp_path, "charts/chart1.xml", "<c:f>(.*?)<") == ["S!$B$2", "S!$A$2:$A$4"]
    assert found(tmp_path, "drawings/drawing1.xml", "<xdr:row>(.*?)<") == ["0", "14", "21", "35"]


def test_notes_buttons_and_pivot_tables_move(tmp_path, book, sheet):
    sheet.write_comment("A3", "note")
    sheet.insert_button("D9", {"caption": "two lines", "macro": "go"})
    book.close()
    link = '<Relationship Id="p" Type="x/pivotTable" Target="../pivotTables/pivotTable1.xml"/></Relationships>'
    changes = {
        "xl/drawings/vmlDrawing1.vml": ("two lines", "two<br>lines"),
        "xl/worksheets/_rels/sheet1.xml.rels": ("</Relationships>", link),
    }
    pivot = {
        "xl/pivotTables/pivotTable1.xml": '<pivotTableDefinition><location ref="A5:B7"/></pivotTableDefinition>',
        "xl/pivotCache/pivotCacheDefinition1.xml": '<cache><worksheetSource ref="A1:B2" sheet="S"/></cache>',
    }
    rewrite(tmp_path / "template.xlsx", changes, pivot)
    filled(tmp_path)
    boxes = found(tmp_path, "drawings/vmlDrawing1.vml", "<x:Anchor>(.*?)<")
    assert [box.split(", ")[2::4] for box in boxes] == [["10", "11"], ["3", "7"]]
    assert [found(tmp_path, part.removeprefix("xl/"), 'ref="(.*?)"') for part in pivot] == [["A7:B9"], ["A1:B4"]]


def test_columns_keep_their_widths_and_stay_hidden(tmp_path, book, sheet):
    sheet.set_column("B:C", 20)
    sheet.set_column("D:D", None, None, {"hidden": True})
    book.close()
    filled(tmp_path, mapping=mapping({"id": "A2", "name": "A3"}, orientation="HORIZONTAL"))
    columns = first_sheet(tmp_path).column_dimensions
    assert [int(columns[letter].width) for letter in "BCDE"] == [20] * 4
    assert [letter for letter, column in columns.items() if column.hidden] == ["F"]


def with_table(folder, heading="id"):
    with xlsxwriter.Workbook(folder / "out.xlsx") as book:
        columns = [
            {"header": heading, "total_function": "sum"},
            {"header": "name"},
            {"header": "more", "formula": "=SUM($A2:$B2)*$E$9"},
        ]
        table = {"data": [[9, "z"]], "columns": columns, "total_row": True}
        book.add_worksheet("S").add_table("A1:C3", table)


def test_the_formula_of_a_table_column_follows_its_cells(tmp_path):
    with_table(tmp_path)
    (tmp_path / "out.xlsx").rename(tmp_path / "template.xlsx")
    filled(tmp_path)
    table = first_sheet(tmp_path).tables["Table1"]
    assert (table.ref, table.tableColumns[2].calculatedColumnFormula.attr_text) == ("A1:C5", "SUM($A2:$B2)*$E$11")


def test_a_cleared_table_keeps_its_headings_and_fits_the_records(tmp_path):
    with_table(tmp_path, heading="No")
    three_records(tmp_path, **CLEAR).run()
    result = first_sheet(tmp_path)
    table = result.tables["Table1"]
    assert list(result.values) == [("id", "name", "more"), (1, "a", None), (2, "b", None), (3, "c", None)]
    assert (table.ref, table.autoFilter.ref, table.totalsRowCount) == ("A1:C4", "A1:C4", None)
    assert table.column_names == ["id", "name", "more"]


@pytest.mark.parametrize(
    ("heading", "options", "message"),
    [
        ("id", {}, "the totals of table Table1, in A3"),
        ("id", {"mapping": mapping({"id": "B1"}, skip=0), **CLEAR}, "a heading of table Table1, in B1"),
        ("No", {"recordCount": 1}, "would replace No of table Table1, which formulas use"),
    ],
)
def test_what_would_break_a_table_is_refused(tmp_path, heading, options, message):
    with_table(tmp_path, heading)
    assert message in three_records(tmp_path, **options).failure().message


def test_records_may_be_appended_below_the_totals_of_a_table(tmp_path):
    with_table(tmp_path)
    three_records(tmp_path, append=True).run()
    assert [cell.value for cell in first_sheet(tmp_path)["A"][2:]] == ["=SUBTOTAL(109,[id])", 1, 2, 3]


def test_records_are_appended_after_a_merged_area(tmp_path, book, sheet):
    sheet.merge_range("A2:B4", "note")
    sheet.merge_range("D2:D9", "beside")
    book.close()
    three_records(tmp_path, templateFileURL="template.xlsx", append=True).run()
    assert [cell.value for cell in first_sheet(tmp_path)["A"][:7]] == ["id", "note", None, None, 1, 2, 3]


def test_a_chart_sheet_is_not_written_to(tmp_path, book):
    chart = book.add_chart({"type": "line"})
    chart.add_series({"values": "=S!$A$2"})
    book.add_chartsheet("Trend").set_chart(chart)
    book.close()
    assert "is a chart" in three_records(tmp_path, templateFileURL="template.xlsx", sheet="trend").failure().message

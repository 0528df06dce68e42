import pytest

from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.evaluation.groundtruth import read_truth


def with_line(folder, line):
    (folder / "groundtruth.txt").write_text(f"1,2,30,40\n{line}\n1,2,30,40\n", encoding="utf-8")
    return folder / "groundtruth.txt"


@pytest.mark.parametrize(
    "row", ["#DIV/0!", "#N/A,2,30,40", "#NV;#NV;#NV;#NV", "#¿NOMBRE?", "####,2,30,40", ",,,", ";;;", "\t\t\t"]
)
def test_a_row_of_spreadsheet_errors_or_empty_cells_is_named_with_its_line(tmp_path, row):
    with pytest.raises(InvalidInput, match="line 2: "):
        read_truth(with_line(tmp_path, row))


@pytest.mark.parametrize(
    "line", ["", " \t", "#", "########", "# DONE!", "#checked?", "#1,2,30,40", "# 1 2 3 4"]
)
def test_blank_lines_and_comments_are_no_rows(tmp_path, line):
    assert len(read_truth(with_line(tmp_path, line))) == 2


@pytest.mark.parametrize("header", ["h,w,y,x", "x,y,w,h,note", "x,y,w"])
def test_a_header_with_other_columns_says_which_are_needed(tmp_path, header):
    (tmp_path / "groundtruth.txt").write_text(f"{header}\n1,2,30,40\n")
    with pytest.raises(InvalidInput, match="line 1: the columns must be x,y,w,h"):
        read_truth(tmp_path / "groundtruth.txt")

import pytest

from scoring.text_tables import has_short_header, is_aligned_by_spaces, rows_of, trimmed, under_heading

TABLE = [["", "Day 1", "Day 2"], ["Na", "", "141"], ["K", "4.1", ""]]


@pytest.mark.parametrize(
    "pasted",
    [
        "\tDay 1\tDay 2\nNa\t\t141\nK\t4.1\t",
        "\r\n\tDay 1\tDay 2\r\nNa\t\t141\r\nK\t4.1\t\r\n",
        '\t"Day\n1"\tDay 2\nNa\t\t141\nK\t4.1',
        "| | Day 1 | Day 2 |\n|---|:-:|--:|\n| Na | | 141 |\n| K | 4.1 | |",
        "||Day 1|Day 2|\n|-|-|-|\n|Na||141|\n|K|4.1||",
        " | Day 1 | Day 2\n--- | --- | ---\nNa | | 141\nK | 4.1 |",
        "| | Day 1 | Day 2 |\nNa | | 141\nK | 4.1 |",
        "|\t| Day 1\t| Day 2\t|\n| Na\t|\t| 141\t|\n| K\t| 4.1\t|\t|",
    ],
)
def test_empty_cells_keep_their_columns(pasted):
    assert rows_of(trimmed(pasted)) == TABLE
    assert not has_short_header(trimmed(pasted))


def test_prose_dashes_and_escaped_bars_are_kept():
    text = "Serology\n| IgG | IgM |\n|-|-|\n| - | - |\n| a \\| b | + |\n\nRepeated."
    assert rows_of(text) == [["Serology"], ["IgG", "IgM"], ["-", "-"], ["a | b", "+"], ["Repeated."]]


def test_only_a_table_keeps_the_space_before_it():
    aligned = "    Day 1  Day 2\nNa    140    141"
    assert trimmed(f"\n{aligned}\n") == aligned
    assert is_aligned_by_spaces(aligned)
    assert not is_aligned_by_spaces("\n".join(["Stable,  with no mass " * 10] * 2))
    assert trimmed("\tNormal.  No mass.\nStable.  No change. \n") == "Normal.  No mass.\nStable.  No change."
    assert under_heading("Labs", "\tDay 1\nNa\t140") == ["Labs\n\n\tDay 1\nNa\t140"]
    assert under_heading("Labs", "Normal.") == ["Labs", "Normal."]


def test_a_table_that_was_stored_without_its_corner_is_noticed():
    assert has_short_header("Day 1\tDay 2\nNa\t140\t141\nK\t4.1")
    assert not has_short_header("Test\tResult\nHb\t9\tlow\nNa\t140\nK\t4")

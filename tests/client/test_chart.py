import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metabalance.chart import ChartError, read_chart

NAMES = ["Ada", "Bo Jo", "Cy"]
NUMBERED = ["0", "1", "2"]
WIN_RATES = [[0.5, 0.65, 0.3], [0.35, 0.5, 0.6], [0.7, 0.4, 0.5]]
CLEAN = ",Ada,Bo Jo,Cy\nAda,5,6.5,3\nBo Jo,3.5,5,6\nCy,7,4,5\n"


def read(folder, text):
    path = folder / "chart.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    rows = read_chart(path).rows
    return [row.name for row in rows], np.array([row.win_rates for row in rows])


FORMS = {
    "out of ten": (CLEAN, NAMES),
    "percentages": (",Ada,Bo Jo,Cy\nAda,50,65,30\nBo Jo,35,50,60\nCy,70,40,50", NAMES),
    "percent signs": (",Ada,Bo Jo,Cy\nAda,50%,65 %,30%\nBo Jo,35%,50%,60%\nCy,70%,40%,50%", NAMES),
    "unnamed fractions": ("5e-01 6.5e-01  0.3\n .35 .5 .6\n0.7 0.4 0.5 \n", NUMBERED),
    "decimal commas": ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ","), NAMES),
    "unnamed decimal commas": ("0,5 0,65 0,3\n0,35 0,5 0,6\n0,7 0,4 0,5\n", NUMBERED),
    "tabs": (CLEAN.replace(",", "\t"), NAMES),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"), NAMES),
    "title and notes": ("Season, 2024\n,,,\n" + CLEAN.replace("\nCy", "\n\nCy") + "\nBy us, by hand", NAMES),
    "margins": ("".join(f",{line},,\n" for line in CLEAN.splitlines()), NAMES),
    "corner": ("vs" + CLEAN, NAMES),
    "no corner": ("cy,Ada,Bo Jo\nAda,3,5,6.5\nBo Jo,6,3.5,5\nCy,5,7,4", NAMES),
    "abbreviated header": (CLEAN.replace(",Ada,Bo Jo,Cy", ",A,B,C"), NAMES),
    "tiers first": ("Tier,Name,1st,2nd,3rd\nS,Ada,5,6.5,3\nA,Bo Jo,3.5,5,6\nB,Cy,7,4,5", NAMES),
    "tiers second": ("Name,Tier,Ad,Bo,C\nAda,S,5,6.5,3\nBo Jo,A,3.5,5,6\nCy,B,7,4,5", NAMES),
    "shared tiers and notes": ("Ada,S,5,6.5,3,new\nBo Jo,S,3.5,5,6,old\nCy,B,7,4,5,top", NAMES),
    "header only": ("Ada,Bo Jo,Cy\n5,6.5,3\n3.5,5,6\n7,4,5", NAMES),
    "row names only": (CLEAN.split("\n", 1)[1], NAMES),
    "names last": ("Cy,Bo Jo,Ada,\n3,6.5,5,Ada\n6,5,3.5,Bo Jo\n5,4,7,Cy", NAMES),
    "data frame": (",0,1,2\n0,5,6.5,3\n1,3.5,5,6\n2,7,4,5", NUMBERED),
    "data frame without index": ("0,1,2\n5,6.5,3\n3.5,5,6\n7,4,5", NUMBERED),
    "blank diagonal": (",Ada,Bo Jo,Cy\nAda,-,6.5,3\nBo Jo,3.5,x,6\nCy,7,4,", NAMES),
    "unnamed blank diagonal": (",6.5,3\n3.5,,6\n7,4,", NUMBERED),
    "zero diagonal": (",Ada,Bo Jo,Cy\nAda,0,6.5,3\nBo Jo,3.5,0,6\nCy,7,4,0", NAMES),
    "totals and a column of notes": (
        ",Ada,Bo Jo,Cy,Total,Notes\nAda,5,6.5,3,14.5,fine\nBo Jo,3.5,5,6,14.5,\n"
        "Cy,7,4,5,16,top\nTotal,15.5,15.5,14",
        NAMES,
    ),
}


@pytest.mark.parametrize(("text", "names"), FORMS.values(), ids=FORMS)
def test_a_saved_form_gives_the_clean_table(tmp_path, text, names):
    found_names, win_rates = read(tmp_path, text)
    assert found_names == names
    np.testing.assert_allclose(win_rates, WIN_RATES)


REFUSALS = {
    "empty": ("", "no table of numbers"),
    "word": (CLEAN.replace("3.5", "#REF!"), "line 3: '#REF!' is not a number"),
    "blank": (CLEAN.replace("3.5", ""), "'Bo Jo' against 'Ada' is blank"),
    "triangle": (",Ada,Bo,Cy\nAda,5,6,3\nBo,,5,6\nCy,,,5", "'Bo' against 'Ada' is blank"),
    "counts": (",Ada,Bo\nAda,-,12-8\nBo,8-12,-", "counts such as '12-8'"),
    "ratings": (",Ada,Bo\nAda,0,+2\nBo,-2,0", "sum to 0"),
    "long form": ("a,b,rate\nAda,Bo,0.6\nAda,Cy,0.3\nBo,Cy,0.6", "one matchup a row"),
    "missing row": (CLEAN.rsplit("Cy,7", 1)[0], "2 rows and 3 columns"),
    "two tables": (CLEAN + "\n" + CLEAN, "a second table starts on line 7"),
    "nameless row": (CLEAN.replace("\nCy", "\n"), "line 4 has no name"),
    "other encoding": (CLEAN.encode("utf-16"), "not UTF-8"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_a_table_that_needs_a_guess_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ChartError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "cause"), [("chart.xlsx", "save the sheet as CSV"), ("absent.csv", "No such")]
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, cause):
    with pytest.raises(ChartError, match=f"{name}: .*{cause}"):
        read_chart(tmp_path / name)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    names=st.lists(
        st.from_regex(r"[b-k][b-k,;é\" ]{0,6}[b-k1-9]", fullmatch=True), min_size=2, max_size=7, unique=True
    ),
    scale=st.sampled_from([1, 10, 100]),
    separator=st.sampled_from(",;\t"),
    seed=st.integers(0, 1_000),
)
def test_a_written_table_reads_back_whatever_its_column_order(
    tmp_path_factory, names, scale, separator, seed
):
    rng = np.random.default_rng(seed)
    edge = np.triu(rng.integers(-10, 11, (len(names), len(names))) / 20, 1)
    win_rates, order = 0.5 + edge - edge.T, rng.permutation(len(names))
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(["", *(names[column] for column in order)])
        writer.writerows([name, *scale * row[order]] for name, row in zip(names, win_rates, strict=True))
    rows = read_chart(path).rows
    assert [row.name for row in rows] == names
    np.testing.assert_allclose([row.win_rates for row in rows], win_rates, atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(
        st.lists(st.sampled_from(["", "a", "b", "5", "0", "1", "-", "sum", '"', "inf"]), max_size=4),
        max_size=4,
    )
)
def test_any_text_gives_a_square_or_a_chart_error(tmp_path_factory, rows):
    try:
        names, win_rates = read(tmp_path_factory.getbasetemp(), "\n".join(map(",".join, rows)))
    except ChartError:
        return
    assert win_rates.shape == (len(names), len(names))

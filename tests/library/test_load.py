import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.pipelines import run, write

from tallyrun.errors import UsageError
from tallyrun.library.load import MAX_BYTES, load_from

ROWS = [{"town": "Ayr", "fare": "1,5"}, {"town": "부산", "fare": "007"}]


@pytest.fixture
def load(project):
    def load(name, content, odd=None):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_from(project, name, pytest.fail, print, odd)

    return load


def test_the_suffix_chooses_the_format(load):
    assert load("a.yml", "no: [1, 2030-01-02]") == {"no": [1, "2030-01-02"]}
    assert load("a.JSON", '\ufeff{"a": [1.5, null]}') == {"a": [1.5, None]}
    assert load("a [1].md", "a: {{ b }}\r\n") == "a: {{ b }}\n"
    assert load("a.csv", "topic\n\nrain; wind\nsun\n") == [
        {"topic": "rain; wind"},
        {"topic": "sun"},
    ]
    assert load("a.csv", "town,fare\n") == []


@pytest.mark.parametrize(
    "text",
    [
        'town,fare\nAyr,"1,5"\n부산,007',
        '\ufefftown, fare\r\nAyr , "1,5"\r\n\r\n부산, 007\r\n,\r\n',
        "town;fare\nAyr;1,5\n부산;007\n",
        "town\tfare\nAyr\t1,5\n부산\t007\n",
        "sep=;\ntown;fare\nAyr;1,5\n부산;007\n",
        ";town;fare;;\n;Ayr;1,5;;\n;부산;007;;\n",
        "Fares;\n;\ntown;fare\nAyr;1,5\n부산;007\n",
        "Fares\n\ntown;fare\nAyr;1,5\n부산;007\n",
    ],
)
def test_a_table_as_people_save_it(load, text):
    assert load("a.csv", text) == ROWS


cells = st.text('a,;"\n|é ', max_size=4).map(lambda text: f"<{text}>")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.lists(st.fixed_dictionaries({"a": cells, "b": cells})), st.sampled_from(",;\t"))
def test_a_written_table_reads_back(load, rows, separator):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["a", "b"], delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    assert load("a.csv", text.getvalue()) == rows


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "a,b\n1,2\n1,2,3\n", "a.csv:3: This row's width is 3"),
        ("a.csv", "a,b\n1\n", "a.csv:2: This row's width is 1"),
        ("a.csv", 'a,b\n1,"2\n3,4\n', "a.csv:2: A quoted cell"),
        ("a.csv", "a,a\n1,2\n", "Two columns"),
        ("a.csv", "a,,c\n1,2,3\n", "Column 2 has no name"),
        ("a.csv", "Fares\na;b\n1;2\n", "title"),
        ("a.csv", "topic\nrain\n\nsun, wind\n", "line 4 has 2"),
        ("a.csv", "a;b,c\n1;2,3\n", "sep=;"),
        ("a.csv", "", "empty"),
        ("a.XLSX", b"PK\3\4\xff", "is damaged"),
        ("a.pdf", "%PDF-1.4", "is damaged"),
        ("a.csv", "a,b".encode("utf-16-le"), "UTF-8"),
        ("a.json", '{\n"a": }', "a.json:2: This is not valid JSON"),
        ("a.json", '{"a": 1, "a": 2}', "twice"),
        ("a.json", "[NaN]", "finite"),
        ("a.json", "[" * 99999, "nested"),
        ("a.json", "[" * 200 + "]" * 200, "nested"),
    ],
    ids=lambda each: repr(each[:20]),
)
def test_refuses(load, name, content, words):
    with pytest.raises(UsageError) as caught:
        load(name, content)
    assert words in str(caught.value)


def test_folders_and_globs(load, project):
    for name in ("n/b.md", "n/a/c.json", "n/.hidden.md", "n/.git/d.md", "n/e.png"):
        load(name, "1")
    expected = [
        {"path": "n/a/c.json", "name": "c.json", "content": 1},
        {"path": "n/b.md", "name": "b.md", "content": "1"},
    ]
    assert load_from(project, "n", print, pytest.fail) == expected
    assert load_from(project, "n/**/*.{md,json}", pytest.fail, pytest.fail) == expected
    with pytest.raises(UsageError, match="holds no text or data files"):
        load_from(project, "n/*.txt", pytest.fail, pytest.fail)
    with pytest.raises(UsageError, match=r"Did you mean 'b\.md'"):
        load_from(project, "n/bb.md", pytest.fail, pytest.fail)


@pytest.mark.parametrize("path", ["big.txt", "*.txt"])
def test_too_much_is_refused(project, path):
    with (project / "big.txt").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(UsageError, match="20,000,000 bytes"):
        load_from(project, path, pytest.fail, pytest.fail)


def test_a_file_that_a_folder_leaves_out_is_named():
    for name in ("n/a.md", "n/talk.mp3", "n/Thumbs.db", "n/~$a.md"):
        write(name, "text")
    result = run("steps: {notes: {call: load, with: {path: n}}}")
    assert (result.outcome, [it["name"] for it in result.result]) == ("degraded", ["a.md"])
    assert "Not read: n/talk.mp3. " in result.notes[0]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("Ayr;2;1,5|Oban;3;2|Total;5;3,5", ":4: This looks like a row of totals"),
        ("Ayr;2;1,5|Oban;3;2|합계:;;$3.50", ":4: This looks like a row of totals"),
        ("Ayr;2;1,5|Oban;3;2|;5;3,5", ":4: This looks like a row of totals"),
        ("Ayr;2;1,5|Subtotal;;1,5|Oban;3;2", ":3: This looks like a row of totals"),
        (";-;$|Ayr;2;1,5|Oban;3;2", ":2: This looks like a row of units"),
        ("(name);km;EUR|Ayr;2;1,5|Oban;3;2", ":2: This looks like a row of units"),
    ],
)
def test_totals_and_units_are_not_taken_for_data(load, rows, said):
    text = f"town;way;fare|{rows}".replace("|", "\n")
    with pytest.raises(UsageError, match=said):
        load("a.csv", text)
    assert [it["town"] for it in load("a.csv", text, "drop")] == ["Ayr", "Oban"]
    assert len(load("a.csv", text, "keep")) == 3


@pytest.mark.parametrize(
    "rows",
    [
        "Shell,1,2|Total,3,4|BP,5,6",
        "Ayr,1,2|Oban,3,4|Total outage,5,6",
        "Ayr,n/a,soon|Oban,3,4|Wick,5,6",
        ",n/a,|Oban,3,4|Wick,5,6",
        "Ayr,1,2|Oban,3,4|,4,7",
    ],
)
def test_data_that_only_resembles_them_is_read(load, rows):
    assert len(load("a.csv", f"name,a,b|{rows}".replace("|", "\n"))) == 3

import pytest
from pydantic import BaseModel, ConfigDict

from tallyrun.definition.yaml_file import Document, read_yaml
from tallyrun.errors import FileError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{f'*a{n - 1},' * 9}]}}\n" for n in range(1, 12)
)


def test_yaml_1_2_as_json_data(write):
    text = r"""
        on: no
        when: 2030-01-02
        7: [010, 1:30, 1e3, true, ~, "\ud83c\udf0a"]
        base: &base {a: 1, b: 2}
        more: {<<: *base, b: 3}
    """
    assert read_yaml(write("a.yaml", text)) == {
        "on": "no",
        "when": "2030-01-02",
        "7": [10, "1:30", 1000.0, True, None, "🌊"],
        "base": {"a": 1, "b": 2},
        "more": {"a": 1, "b": 3},
    }


def test_a_bom_and_crlf_change_nothing(project):
    (project / "a.yaml").write_bytes("\ufeffa: |\r\n  물\r\n  때\r\n".encode())
    assert read_yaml(project / "a.yaml") == {"a": "물\n때\n"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a: 1\na: 2", ":2: 'a' is already on line 1"),
        ("a: 1\nb: {{ x }}", ":2: YAML reads this as a mapping. Put quotes"),
        ("a: 1\nb: {{ x }} and more", "Put quotes around"),
        ('a: 1\nb: "open\nc: 2\n', ":2: This is not valid YAML"),
        ("a:\n\tb: 1", "not tabs"),
        ("a:\n\xa0\xa0b: 1", ":2: This line's indent is not plain spaces"),
        ("a:\xa01\nb: 2", ":1: This is not valid YAML: a space here is not a plain one"),
        ("a: 1\nb:\u30002\nc: 3", ":2: This is not valid YAML: a space here"),
        ("a: 80 #8080\nb: Sum up ticket #12 now", ":2: YAML drops the rest of this line"),
        ("a\0:\0 \x001\0", "not UTF-8"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: *.py", "Quote the value"),
        ("a: !x y", "tag"),
        ("a: .inf", "not a usable number"),
        ("a: " + "9" * 5000, "not a usable number"),
        ("a: 1\nb: \x1b", ":2: This is not valid YAML"),
        ("a: &a [*a]", "nested"),
        ("a: &a {<<: *a}", "nested"),
        ("- " * 9000, "nested"),
        (BOMB, "aliases"),
        (MERGES, "aliases"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
        ("a: 1\nb: é".encode("latin-1"), ":2: The file is not UTF-8"),
    ],
    ids=lambda each: repr(each[:20]),
)
def test_refuses(project, content, words):
    (project / "a.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(FileError) as caught:
        read_yaml(project / "a.yaml")
    assert words in str(caught.value)


class Berth(BaseModel):
    model_config = ConfigDict(extra="forbid")
    length: int


class Harbour(BaseModel):
    berths: dict[str, list[Berth]]


def test_a_model_is_checked_line_by_line(project):
    file = project / "a.yaml"
    assert Document(file, "berths: {}").validate(Harbour) == Harbour(berths={})
    wrong = Document(file, "berths:\n  x:\n  - length: 1\n    lenght: 2\n  - {}")
    wrong.validate(Harbour)
    with pytest.raises(FileError) as caught:
        wrong.raise_problems()
    assert [(p.line, p.cause, p.remedy) for p in caught.value.problems] == [
        (4, "Unknown key 'lenght'.", "Did you mean 'length'?"),
        (5, "'length' is missing.", "Add it."),
    ]

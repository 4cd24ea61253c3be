import asyncio
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.opened import opened_files
from support.recorders import RecordingGuard

from tallyrun.runtimes.protocol import CallFailed
from tallyrun.runtimes.tools.files import use_file_tool


def use(name, guard=None, most=40_000, **arguments):
    return asyncio.run(use_file_tool(name, arguments, Path.cwd(), guard or RecordingGuard(), most))


@pytest.fixture
def tree():
    files = {
        "a.md": "one\nTwo\nthree\n",
        "src/b.py": "two = 2\n",
        "src/deep/c.md": "two\ntwo\n",
        ".github/d.md": "nothing\n",
        "node_modules/e.md": "two\n",
        ".mypy_cache/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n",
        ".mypy_cache/3.11/f.md": "two\n",
        "image.png": "two\0",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("saved", ["가\nb\n", "가\r\nb\r\n", "\ufeff가\r\nb"])
def test_read_gives_the_same_lines_however_a_file_was_saved(saved):
    Path("a").write_bytes(saved.encode())
    assert use("Read", file_path="a").result == "1\t가\n2\tb"


def test_a_long_file_is_read_in_pages_that_miss_nothing():
    Path("a").write_text("".join(f"line {n}\n" for n in range(1, 301)))
    *first, note = use("Read", most=1000, file_path="a").result.splitlines()
    assert note == f"[300 lines. Go on at offset {len(first) + 1}.]"
    rest = use("Read", file_path="a", offset=len(first) + 1).result.splitlines()
    assert first + rest == [f"{n}\tline {n}" for n in range(1, 301)]


def test_one_long_line_is_cut():
    Path("a").write_text("x" * 10**6)
    result = use("Read", file_path="a").result
    assert len(result) <= 40_000 and result.endswith("[line cut]")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("fifo", "not a regular file"),
        ("huge", "larger than 32 MB"),
        ("image.png", "not UTF-8 text"),
        ("src", "a folder"),
        ("missing", "No such file"),
        ("loop", "symbolic links"),
        ("a\0b", "null byte"),
    ],
)
@pytest.mark.parametrize("name", ["Read", "Grep", "Edit"])
def test_what_cannot_be_read_is_an_error_for_the_model(tree, name, path, cause):
    if (name, path) == ("Grep", "src"):
        path, cause = "src/none", "No such file"
    os.mkfifo("fifo")
    Path("loop").symlink_to("loop")
    Path("huge").touch()
    os.truncate("huge", 2**33)
    result = use(name, file_path=path, path=path, pattern="x", old_string="x", new_string="y")
    assert result.outcome == "error" and cause in result.result


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "*.md"}, ["a.md"]),
        ({"pattern": "**/*.md"}, ["a.md", ".github/d.md", "src/deep/c.md"]),
        ({"pattern": "./src/**/*.{py,md}"}, ["src/b.py", "src/deep/c.md"]),
        ({"pattern": "*/*.py"}, ["src/b.py"]),
        ({"pattern": "*", "path": "src"}, ["src/b.py"]),
        ({"pattern": "node_modules/*"}, ["node_modules/e.md"]),
        ({"pattern": "**/*.md", "path": ".mypy_cache"}, [".mypy_cache/3.11/f.md"]),
        ({"pattern": "*.none"}, ["Nothing found."]),
        ({"pattern": "."}, ["Nothing found."]),
    ],
)
def test_glob(tree, arguments, found):
    assert use("Glob", **arguments).result.splitlines() == found


def test_glob_takes_an_absolute_pattern(tree):
    assert use("Glob", pattern=f"{Path.cwd()}/src/*").result == "src/b.py"


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({}, ["src/b.py", "src/deep/c.md"]),
        ({"-i": True, "glob": "*.md"}, ["a.md", "src/deep/c.md"]),
        ({"output_mode": "count", "path": "src/deep"}, ["src/deep/c.md:2"]),
        (
            {"output_mode": "content", "path": "a.md", "-i": True, "-C": 5},
            ["a.md:1:one", "a.md:2:Two", "a.md:3:three"],
        ),
        ({"head_limit": 1}, ["src/b.py", "[There is more. Narrow the search.]"]),
    ],
)
def test_grep(tree, arguments, found):
    os.mkfifo("fifo")
    Path("src/again").symlink_to("..")
    assert use("Grep", pattern="tw[o]", **arguments).result.splitlines() == found


@pytest.mark.parametrize(
    ("name", "pattern", "cause"),
    [
        ("Grep", "(", "unclosed group"),
        ("Grep", "(((a{1000}){1000}){1000})", "size limit"),
        ("Glob", "{1..9999999}", "limit"),
    ],
)
def test_a_hopeless_pattern_is_an_error(name, pattern, cause):
    result = use(name, pattern=pattern)
    assert result.outcome == "error" and cause in result.result


@pytest.mark.parametrize(("name", "pattern"), [("Grep", "(a|aa)+$"), ("Glob", "*a" * 20 + "[bc]")])
def test_a_pattern_that_would_backtrack_for_ever_is_answered(name, pattern):
    Path("a" * 200).write_text("a" * 200 + "!")
    assert use(name, pattern=pattern).result == "Nothing found."


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r\n", b"\r", b"\xe9", b"\xef\xbb\xbf"])),
    st.lists(
        st.sampled_from(["a", ".", "^", "$", r"\A", r"\z", r"\b", r"\s", "(?-m)"]), max_size=3
    ),
)
def test_a_file_has_the_same_hits_in_its_folder_as_by_its_name(pieces, parts):
    Path("in").mkdir(exist_ok=True)
    Path("in/a").write_bytes(b"".join(pieces))
    asked = {"pattern": "".join(parts), "output_mode": "content"}
    assert use("Grep", path="in", **asked).result == use("Grep", path="in/a", **asked).result


def test_grep_opens_a_file_once_and_none_that_the_guard_hides(tree):
    guard = RecordingGuard(hide=lambda path: path.name == "b.py")
    with opened_files() as opened:
        assert use("Grep", guard, pattern="two").result == "src/deep/c.md"
    names = [Path(str(it)).name for it in opened]
    assert (names.count("c.md"), names.count("b.py")) == (1, 0)


def test_a_name_that_is_not_unicode_can_still_be_sent():
    Path(os.fsdecode(b"caf\xe9")).touch()
    assert use("Glob", pattern="*").result == "caf?"


lines = st.lists(st.text("ab가 \\.*", max_size=4), min_size=1, max_size=4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(lines, lines, st.sampled_from(["\n", "\r\n"]), st.sampled_from([b"", b"\xef\xbb\xbf\xe9"]))
def test_edit_changes_only_what_was_asked(old, new, ending, start):
    def saved(middle):
        return start + ending.join(["top", "<", *middle, ">", ""]).encode()

    def said(middle):
        return "\n".join(["<", *middle, ">"])

    Path("a").write_bytes(saved(old))
    use("Edit", file_path="a", old_string=said(old), new_string=said(new))
    assert Path("a").read_bytes() == saved(new)


def test_edit_leaves_mixed_endings_elsewhere_alone():
    Path("a").write_bytes(b"a\r\nb\nc\r\nd\ne\r\n")
    use("Edit", file_path="a", old_string="b\nc", new_string="x\ny")
    assert Path("a").read_bytes() == b"a\r\nx\r\ny\r\nd\ne\r\n"


def test_edit_needs_one_match_unless_told_otherwise():
    Path("a").write_text("x x")
    Path("a").chmod(0o755)
    assert "2 times" in use("Edit", file_path="a", old_string="x", new_string="y").result
    assert "not in the file" in use("Edit", file_path="a", old_string="z", new_string="y").result
    use("Edit", file_path="a", old_string="x", new_string="y", replace_all=True)
    assert (Path("a").read_text(), Path("a").stat().st_mode & 0o777) == ("y y", 0o755)


def test_write_makes_folders_keeps_links_and_leaves_nothing_else():
    use("Write", file_path="new/a", content="one")
    Path("link").symlink_to("new/a")
    use("Write", file_path="link", content="둘\r\n")
    assert Path("new/a").read_bytes() == "둘\r\n".encode()
    assert Path("link").is_symlink() and list(Path("new").iterdir()) == [Path("new/a")]


def test_a_tilde_is_the_home_folder_as_it_is_for_the_guard():
    use("Write", file_path="~/a", content="x")
    assert (Path.home() / "a").read_text() == "x" and not list(Path().iterdir())


def test_a_loop_of_links_cannot_hide_where_a_write_goes():
    Path("loop").symlink_to("loop")
    Path("out").symlink_to(Path.home())
    judged = Path("loop/../out/a").resolve()
    use("Write", file_path="loop/../out/a", content="x")
    assert (Path.home() / "a").exists() == judged.is_relative_to(Path.home())


def test_a_failed_write_keeps_the_old_file():
    Path("a").write_text("kept")
    assert use("Write", file_path="a", content="\ud800").outcome == "error"
    assert [path.read_text() for path in Path().iterdir()] == ["kept"]


def test_wrong_arguments_are_recorded_and_never_reach_the_guard():
    guard = RecordingGuard()
    result = use("Read", guard, file_path=["a"])
    assert (result.outcome, guard.asked, guard.uses) == ("error", [], [result])
    assert "file_path" in result.result


def test_a_guard_that_fails_shows_nothing(tree):
    guard = RecordingGuard(hide=lambda path: Path("missing").stat())
    result = use("Glob", guard, pattern="*")
    assert result.outcome == "error" and "a.md" not in result.result


def test_a_guard_can_end_the_call_from_inside_a_search(tree):
    def hide(path):
        raise CallFailed("No.")

    with pytest.raises(CallFailed):
        use("Glob", RecordingGuard(hide=hide), pattern="*")

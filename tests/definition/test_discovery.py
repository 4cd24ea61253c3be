import pytest

from tallyrun.definition.discovery import find_pipeline, list_pipelines
from tallyrun.errors import UsageError


def test_finds_by_name_or_path(write, search_path):
    builtin = write(search_path.builtins / "brief/pipeline.yaml", "")
    flat, deep = write("pipelines/flat.yml", ""), write("pipelines/deep/pipeline.yaml", "")
    targets = ["brief", "flat", "deep", "pipelines/deep", "./pipelines/flat.yml", str(flat)]
    found = [find_pipeline(each, search_path) for each in targets]
    assert found == [builtin, flat, deep, deep, flat, flat]
    with pytest.raises(UsageError, match="Did you mean 'brief'"):
        find_pipeline("breif", search_path)


def test_a_project_cannot_shadow_a_builtin(write, search_path):
    write(search_path.builtins / "brief/pipeline.yaml", "description: News")
    own = write("pipelines/brief.yaml", "")
    with pytest.raises(UsageError, match="cannot replace"):
        find_pipeline("brief", search_path)
    assert find_pipeline("pipelines/brief.yaml", search_path) == own
    builtin, shadow = list_pipelines(search_path)
    assert (builtin.description, builtin.builtin) == ("News", True)
    assert "cannot replace" in shadow.problem


def test_one_bad_file_does_not_block_the_list(write, search_path):
    write("pipelines/a.yaml", "description: [")
    write("pipelines/b.yaml", "description: Fine")
    bad, good = list_pipelines(search_path)
    assert "not valid YAML" in bad.problem
    assert (good.name, good.description, good.problem) == ("b", "Fine", None)

from punnet import Grade
from tests.projects import save, scene_project

SOURCE = """
[attributes.source]
question = "Which plant is it on?"
levels = [{ id = "graft", name = "Graft" }, { id = "seed", name = "Seed" }]
"""


def test_an_attribute_never_takes_the_name_of_a_standard_column(tmp_path):
    project = scene_project(tmp_path, 1, settings=SOURCE)
    save(project, "Ana", Grade(fruit=1, attribute="source", level="graft"))
    table = project.decide()
    assert (table.source_grade[0], "source" in table) == ("graft", False)

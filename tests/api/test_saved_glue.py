import pytest
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs


def test_a_group_that_was_saved_with_glue_is_refused_without_it(engine):
    glue = bs.Glue()
    glue.attribute("age")(lambda point: 7.0)
    group = bs.Group(bs.compile('shader s(output float x = 0) { getattribute("age", x); }').layer(), glue=glue)
    group.save("a.bsgroup")
    for load in bs.load, bs.load_group:
        with pytest.raises(bs.CompileError, match=r"a\.bsgroup: error: this group needs glue for the attribute 'age'"):
            load("a.bsgroup")
    assert bs.load_group("a.bsgroup", glue=glue).shade(bs.Batch(1), engine=engine)["x"] == 7
